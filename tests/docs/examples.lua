-- The examples in a Markdown page: the commands of its ```console blocks with the output shown for
-- each, and the files shown in a fenced block after a comment <!-- file: NAME -->.
local examples = {}

local ELISION = "..."

function examples.split_lines(text)
  local lines = {}
  for line in text:gsub("[^\n]$", "%0\n"):gmatch("(.-)\r?\n") do
    lines[#lines + 1] = line
  end
  return lines
end

local function slice(lines, first, last)
  return table.move(lines, first, last, 1, {})
end

-- A command goes on while its lines end with a backslash. Its output is lines first to last.
local function add_commands(found, lines, at, stop)
  while at < stop do
    local start = at
    assert(lines[at]:find("^%$ "), ("line %d: a console block starts with '$ '"):format(at))
    while at + 1 < stop and lines[at]:find("\\$") do
      at = at + 1
    end
    local command, first = table.concat(lines, "\n", start, at):sub(3), at + 1
    repeat
      at = at + 1
    until at == stop or lines[at]:find("^%$ ")
    local last = at - 1
    while last >= first and lines[last] == "" do
      last = last - 1
    end
    local shown = slice(lines, first, last)
    found[#found + 1] = { command = command, line = start, first = first, shown = shown }
  end
end

local function closing_fence(lines, opening)
  for at = opening + 1, #lines do
    if lines[at] == lines[opening]:match("^`+") then
      return at
    end
  end
  error(("line %d: the block is never closed"):format(opening), 0)
end

-- In the page's order: { file, content } or { command, line, first, shown }.
function examples.find(lines)
  local found, at, file = {}, 1, nil
  while at <= #lines do
    file = lines[at]:match("^<!%-%- file: (%S+) %-%->$") or file
    if lines[at]:find("^```") then
      local stop = closing_fence(lines, at)
      if file then
        local content = table.concat(lines, "\n", at + 1, stop - 1) .. "\n"
        found[#found + 1] = { file = file, content = content }
      elseif lines[at]:find("^`+console$") then
        add_commands(found, lines, at + 1, stop)
      end
      at, file = stop, nil
    end
    at = at + 1
  end
  return found
end

local function trimmed(line)
  return line and line:gsub("%s+$", "")
end

-- Whether the shown lines are the printed ones, where a line "..." stands for any lines.
function examples.agree(shown, printed, i, j)
  i, j = i or 1, j or 1
  if not shown[i] then
    return not printed[j]
  elseif shown[i] == ELISION then
    return examples.agree(shown, printed, i + 1, j)
      or printed[j] ~= nil and examples.agree(shown, printed, i, j + 1)
  end
  return trimmed(shown[i]) == trimmed(printed[j]) and examples.agree(shown, printed, i + 1, j + 1)
end

local function split_at_elisions(shown)
  local parts = { {} }
  for _, line in ipairs(shown) do
    if line == ELISION then
      parts[#parts + 1] = {}
    else
      table.insert(parts[#parts], line)
    end
  end
  return parts
end

-- Figures change more often than words, so a part is found again by the words of its first line.
local function find_part(part, printed, from)
  for at = from, #printed do
    if printed[at]:gsub("%A", "") == (part[1] or ""):gsub("%A", "") then
      return at
    end
  end
  error(("the output no longer has a line like %q"):format(part[1]), 0)
end

-- The printed lines, elided as the shown ones were: each part keeps its length.
function examples.refreshed(shown, printed)
  local parts, lines, from = split_at_elisions(shown), {}, 1
  if #parts == 1 then
    return printed
  end
  for i, part in ipairs(parts) do
    if i > 1 then
      lines[#lines + 1] = ELISION
      from = i == #parts and math.max(from, #printed - #part + 1) or find_part(part, printed, from)
    end
    table.move(printed, from, math.min(from + #part - 1, #printed), #lines + 1, lines)
    from = from + #part
  end
  return lines
end

return examples

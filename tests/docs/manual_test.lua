-- Runs the commands that the README and docs/ show, and compares their output. Each page has its
-- own empty folder, in which scenarios/, models/ and tests/ can be read. With REWRITE_DOCS set
-- (make docs), the output shown is brought up to date.
local examples = require("tests.docs.examples")
local t = require("tests.harness")

-- Others, such as make and python, are only shown.
local RUNNABLE = { oomsim = true, ["build/oomsim"] = true, cat = true, head = true, echo = true }

local function prepare_folder()
  local script = 'mkdir "$1" "$1/build" "$1/docs" && ln -s "$2" "$1/build/oomsim" '
    .. '&& ln -s "$PWD/scenarios" "$PWD/models" "$PWD/tests" "$1"'
  local words = { "sh -c", t.quote(script), "sh", t.quote(t.path("work")), t.quote(t.program) }
  t.equal(t.shell(table.concat(words, " ")).status, 0, "preparing the folder")
end

local function write_file(example)
  t.shell("mkdir -p " .. t.quote(t.path("work/" .. example.file):match("(.*)/")))
  t.write("work/" .. example.file, example.content)
end

-- The status of the command before is there for `echo $?`.
local function run(command, last_status)
  local script = 'cd %s && PATH="$PWD/build:$PATH"; exec 2>&1; (exit %d); %s\n'
  return t.shell(script:format(t.quote(t.path("work")), last_status, command))
end

local function check_status(page, example, ran)
  local shows_error = table.concat(example.shown, "\n"):find("oomsim: ", 1, true)
  if ran.status > (shows_error and 2 or 1) then
    error(("%s:%d: exits %d:\n%s"):format(page, example.line, ran.status, ran.out), 0)
  end
end

-- Returns the examples whose output differs, each with the lines that it printed.
local function find_stale(page, found)
  local stale, status = {}, 0
  prepare_folder()
  for _, example in ipairs(found) do
    if example.file then
      write_file(example)
    elseif RUNNABLE[example.command:match("%S*")] then
      local ran = run(example.command, status)
      check_status(page, example, ran)
      status, example.printed = ran.status, examples.split_lines(ran.out)
      if not examples.agree(example.shown, example.printed) then
        stale[#stale + 1] = example
      end
    end
  end
  return stale
end

local function rewrite(page, lines, stale)
  for i = #stale, 1, -1 do
    local example = stale[i]
    for _ = 1, #example.shown do
      table.remove(lines, example.first)
    end
    for offset, line in ipairs(examples.refreshed(example.shown, example.printed)) do
      table.insert(lines, example.first + offset - 1, (line:gsub("%s+$", "")))
    end
    print(("%s:%d: rewritten"):format(page, example.line))
  end
  local file = assert(io.open(page .. ".part", "wb"))
  assert(file:write(table.concat(lines, "\n"), "\n") and file:close())
  assert(os.rename(page .. ".part", page))
end

local function check_page(page, lines, found)
  local stale = find_stale(page, found)
  if stale[1] and os.getenv("REWRITE_DOCS") then
    rewrite(page, lines, stale)
  elseif stale[1] then
    local printed = table.concat(stale[1].printed, "\n")
    error(("%s:%d: stale; run 'make docs'. It prints:\n%s"):format(page, stale[1].line, printed), 0)
  end
end

local listing <close> = assert(io.popen("ls README.md docs/*.md 2>/dev/null"))
for page in listing:lines() do
  local lines = examples.split_lines(t.read(page))
  local readable, found = pcall(examples.find, lines)
  if not readable or #found > 0 then
    t.test("the examples of " .. page, function()
      assert(readable, found)
      check_page(page, lines, found)
    end)
  end
end

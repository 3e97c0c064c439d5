-- oomsim compare: turns the command line into two variants, for comparison.c to run.
local Grid = require("commands.option_values.grid")
local Job = require("commands.multi_run.job")
local fail = require("fail")
local runs = require("commands.multi_run.runs")

local LONGEST_LABEL = 36

local function shortened(label)
  local cut = utf8.len(label) and utf8.offset(label, LONGEST_LABEL + 2)
  return cut and label:sub(1, utf8.offset(label, LONGEST_LABEL - 2) - 1) .. "..." or label
end

-- Two long paths usually differ near their ends.
local function end_of(path)
  local is_long = (utf8.len(path) or 0) > LONGEST_LABEL
  return is_long and "..." .. path:sub(utf8.offset(path, 3 - LONGEST_LABEL)) or path
end

local function variant(grid, request, side)
  local positions, label = {}, { request.sources and end_of(request.sources[side]) }
  for i, axis in ipairs(grid.axes) do
    positions[i], label[#label + 1] = side, axis.title .. " " .. axis.labels[side]
  end
  local line = runs.line(grid.words, grid:changes(positions))
  if side == 2 and request.changes[1] then
    table.move(request.changes, 1, #request.changes, #line + 1, line)
    label[#label + 1] = table.concat(request.changes, " ")
  end
  return { words = line, label = label[1] and shortened(table.concat(label, ", ")) or "as given" }
end

local function answer(request)
  local grid = Grid.read(Job.new(request).options, request)
  for _, axis in ipairs(grid.axes) do
    if #axis.values ~= 2 then
      local count = #axis.values
      fail(
        "--%s needs two different values here, not %d; 'oomsim sweep' takes more",
        axis.title,
        count
      )
    end
  end
  if #grid.axes == 0 and not request.changes[1] and not request.sources then
    grid:refuse_as_single("give a pair such as --world 1,2, or options after --vs, or two files")
  end
  return { variants = { variant(grid, request, 1), variant(grid, request, 2) } }
end

return { answer = answer }

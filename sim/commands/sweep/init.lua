-- oomsim sweep: turns the command line into points and seeds, for sweep.c to run.
local Grid = require("commands.option_values.grid")
local Job = require("commands.multi_run.job")
local fail = require("fail")
local runs = require("commands.multi_run.runs")

local MOST_AXES, MOST_POINTS, MOST_RUNS = 16, 10000, 1000000

-- Seeds aren't points: a point's runs together give its risk.
local function take_seeds(grid)
  for i, axis in ipairs(grid.axes) do
    if axis.name == "seed" then
      return table.remove(grid.axes, i).values
    end
  end
end

local function count_points(axes, seeds)
  local points = 1.0
  for _, axis in ipairs(axes) do
    points = points * #axis.values
  end
  if #axes > MOST_AXES or points > MOST_POINTS or points * seeds > MOST_RUNS then
    local size = ("%d options, in %.0f combinations and %.0f runs"):format(
      #axes,
      points,
      points * seeds
    )
    local limits = ("%d, %d and %d"):format(MOST_AXES, MOST_POINTS, MOST_RUNS)
    fail("the sweep varies %s; the limits are %s", size, limits)
  end
  return math.tointeger(points)
end

local function positions_of(axes, point)
  local positions, rest = {}, point - 1
  for i = #axes, 1, -1 do
    positions[i], rest = rest % #axes[i].values + 1, rest // #axes[i].values
  end
  return positions
end

local function answer(request)
  local grid = Grid.read(Job.new(request).options, request)
  local seeds = take_seeds(grid)
  if seeds and request.seeds then
    fail("give either --seeds or a list for --seed")
  elseif #grid.axes == 0 and not seeds and not request.seeds then
    grid:refuse_as_single("give a list such as --batch 4,8,16, or --vary, or --seeds")
  end
  local plan = { words = grid.words, axes = {}, lines = {}, notes = {}, seeds = seeds }
  plan.first_seed, plan.seed_count = grid.given.seed, seeds and 0 or request.seeds or 1
  for point = 1, count_points(grid.axes, seeds and #seeds or plan.seed_count) do
    plan.lines[point] = runs.line({}, grid:changes(positions_of(grid.axes, point)))
  end
  for i, axis in ipairs(grid.axes) do
    plan.axes[i] =
      { name = axis.name, title = axis.title, values = axis.values, labels = axis.labels }
  end
  for i, name in ipairs(grid.unsplit) do
    local note =
      "Every run gets the whole list of --%s; for a run with each value, use --vary %s=A,B."
    plan.notes[i] = note:format(name, name)
  end
  return plan
end

return { answer = answer }

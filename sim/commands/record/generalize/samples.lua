-- Prepares the recordings for learning: cuts them up, and gives each segment its context.
local fail = require("fail")
local labels = require("commands.record.generalize.labels")
local observed = require("commands.record.generalize.observed")
local played = require("training.learned.steps")
local schedule = require("commands.record.generalize.schedule")
local segments = require("commands.record.generalize.segments")

local samples = {}

local FEWEST_STEPS = 3
-- With a data loader, each step has another shape, so the step's number would explain anything.
local FIRST_STEPS_OF_A_LOADER = 2
local HELD_OUT_OF_EVERY = 5

-- A script that ends by itself frees everything in its last step.
local function read_steps(recording)
  local steps = segments.read(recording)
  local count = #steps < recording.wanted_steps and #steps - 1 or recording.wanted_steps
  if count < FEWEST_STEPS then
    local fault = "the script can't be learned: at %s it ended after %d optimizer steps, and it "
      .. "takes %d to see them repeat"
    fail(fault, recording.name, #steps, FEWEST_STEPS + 1)
  end
  return table.move(steps, 1, count, 1, {})
end

local function shape_for(space, values)
  local key = table.concat(values, " ")
  if not space.shapes[key] then
    space.shapes[key] = { index = #space.shapes + 1, values = values }
    table.insert(space.shapes, space.shapes[key])
  end
  return space.shapes[key]
end

local function place_segments(space, step, number)
  local counts, done = {}, {}
  for _, segment in ipairs(step) do
    counts[segment.kind] = (counts[segment.kind] or 0) + 1
  end
  for _, segment in ipairs(step) do
    local kind, shape = segment.kind, shape_for(space, segment.values)
    done[kind] = (done[kind] or 0) + 1
    local context = observed.within(observed.root_context(shape), "step", number)
    context = observed.within(context, "micro", math.min(done[kind], played.LAST_MICRO))
    local left = math.min(counts[kind] - done[kind], played.MOST_MICROS_LEFT)
    segment.context = observed.within(context, "micros_left", left)
    shape.is_needed = shape.is_needed or number <= FIRST_STEPS_OF_A_LOADER or kind == "evaluate"
  end
end

---@param values integer[]
---@return integer
function samples.product(values)
  local product = 1
  for _, value in ipairs(values) do
    product = product * value
  end
  return product
end

-- The largest shape and every few below it. A second attempt learns from the largest too.
local function hold_out(space, attempt)
  local spare = {}
  for _, shape in ipairs(space.shapes) do
    spare[#spare + 1] = not shape.is_needed and shape or nil
  end
  table.sort(spare, function(a, b)
    local difference = samples.product(a.values) - samples.product(b.values)
    return difference > 0 or difference == 0 and a.index < b.index
  end)
  for i = attempt, #space.shapes > FEWEST_STEPS and #spare or 0, HELD_OUT_OF_EVERY do
    spare[i].is_held_out = true
  end
end

local function flatten(steps)
  local list = {}
  for _, step in ipairs(steps) do
    table.move(step, 1, #step, #list + 1, list)
  end
  return list
end

local function count_first_steps(recordings, axes)
  local count = axes.follows_loader and FIRST_STEPS_OF_A_LOADER or math.huge
  for _, recording in ipairs(recordings) do
    count = math.min(count, #recording.steps - 2)
  end
  return count
end

---@class Samples
---@field space Space
---@field axes Axes
---@field learned_from Segment[][]
---@field first_steps LearnedStep[]
---@field steady_step LearnedStep

--- Also gives each recording its `steps` and its `segments`.
---@param request { dimensions: string[], recordings: table[], attempt: integer }
---@return Samples
function samples.read(request)
  local recordings, learned_from = request.recordings, {}
  for _, recording in ipairs(recordings) do
    recording.steps, recording.events = read_steps(recording), nil
    recording.segments = flatten(recording.steps)
  end
  local axes = labels.find_axes(request.dimensions, recordings)
  local space, first_count =
    { dimensions = axes.names, shapes = {} }, count_first_steps(recordings, axes)
  for _, recording in ipairs(recordings) do
    labels.assign(axes, recording)
    if not recording.is_check then
      for number, step in ipairs(recording.steps) do
        place_segments(space, step, math.min(number, first_count + 1))
      end
      learned_from[#learned_from + 1] = recording.segments
    end
  end
  if #recordings == 1 then
    hold_out(space, request.attempt)
  end
  local read = { space = space, axes = axes, learned_from = learned_from }
  read.first_steps, read.steady_step = schedule.find(recordings, first_count)
  return read
end

return samples

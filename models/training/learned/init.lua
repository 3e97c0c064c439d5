-- What a scenario from `oomsim record --scenario` runs on. docs/record.md is its manual.
local coverage = require("training.learned.coverage")
local fail = require("fail")
local options_of = require("training.learned.options")
local sim = require("sim")
local steps = require("training.learned.steps")
local tensors = require("training.learned.tensors")
local words = require("words")

--- Each function takes the dimensions' values, and then `step`, `micro` and `micros_left`.
---@class LearnedJob: Scenario
---@field dimensions Dimension[]
---@field most_product? integer the greatest product of a recorded shape's values
---@field recorded? { gpu?: string, torch?: string }
---@field first_steps LearnedStep[]
---@field steady_step LearnedStep
---@field setup? function
---@field evaluate? function one batch
---@field train? function one batch's forward and backward pass
---@field update? function the optimizer's step

local KEYS = words.set([[about source facts assumptions defaults expectations dimensions
  most_product recorded first_steps steady_step setup evaluate train update]])
local STATEMENTS = words.set([[new hold keep scratch sum_scratch free free_at free_all
  record_stream layers end_phase]])

local learned = { sync = sim.sync, empty_cache = sim.empty_cache }
for name in pairs(STATEMENTS) do
  learned[name] = tensors[name]
end

---@param dividend integer
---@param divisor integer
---@return integer
function learned.ceil_div(dividend, divisor)
  return (dividend + divisor - 1) // divisor
end

--- The run's longest length, for which a script makes such things as its position embeddings.
---@return integer
function learned.longest()
  return steps.shapes.longest()
end

local function check_dimension(dimension)
  local is_sound = type(dimension) == "table" and type(dimension[1]) == "string"
  for _, key in ipairs({ "default", "least", "most" }) do
    is_sound = is_sound and math.type(dimension[key]) == "integer"
  end
  if not is_sound then
    fail('a dimension is declared as { "batch", default = 8, least = 1, most = 16 }')
  end
end

---@param job LearnedJob
---@return Scenario
function learned.scenario(job)
  words.check_keys(job, KEYS, "a learned scenario")
  for _, key in ipairs({ "dimensions", "first_steps", "steady_step" }) do
    if type(job[key]) ~= "table" then
      fail("a learned scenario needs the list `%s`", key)
    end
  end
  for _, dimension in ipairs(job.dimensions) do
    check_dimension(dimension)
  end
  return {
    about = job.about,
    source = job.source,
    facts = job.facts,
    defaults = job.defaults,
    expectations = job.expectations,
    options = options_of(job.dimensions),
    run = function(options)
      -- As notes, they also reach a scenario that extends this one.
      for _, assumption in ipairs(job.assumptions or {}) do
        sim.note(assumption)
      end
      coverage.check_device(job.recorded or {}, options)
      steps.run(job, options)
    end,
  }
end

return learned

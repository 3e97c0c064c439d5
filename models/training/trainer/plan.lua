-- How many steps a job takes, on which batches, and when it evaluates.
local data = require("data")
local fail = require("fail")
local loaders = require("training.trainer.loader")
local new_generator = require("data.torch_random")
local release = require("release")
local sim = require("sim")
local source = require("data.source")

---@class Plan
---@field loader Loader
---@field steps integer that are simulated
---@field steps_per_epoch number
---@field is_whole boolean whether those are all the job's steps
---@field has_data_set boolean of a size that the user gave
---@field empty_cache_every? integer
---@field evaluation? EvaluationPlan

---@class EvaluationPlan
---@field loader Loader
---@field batches integer
---@field every number steps
---@field on_start boolean
---@field on_last_step boolean
---@field after_training boolean
---@field drops_every? integer after so many batches, nothing is kept on the GPU

local plans = {}

-- Without a data set there is no end, so so many steps stand for the job.
local STEPS_OF_ONE_SHAPE, STEPS_OF_DRAWN_LENGTHS = 3, 100
local MOST_DRAWN_EXAMPLES, EVALUATION_BATCHES = 1000000, 4

local function over(options, changes)
  return setmetatable(changes, { __index = options })
end

local function divide_up(count, size)
  return (count + size - 1) // size
end

local function load_examples(options, network, count)
  local sources, targets = source.read(over(options, { network_task = network.task }), count)
  return { sources = sources, targets = targets }
end

local function training_loader(options, network, steps)
  if not options.lengths then
    return loaders.of_shapes(options, network)
  end
  local needed = (steps or STEPS_OF_DRAWN_LENGTHS) * options.accumulate * 1.0 * options.batch
  local count = math.floor(math.min(needed * sim.ranks(), MOST_DRAWN_EXAMPLES))
  return loaders.of_examples(options, load_examples(options, network, count))
end

local function has_data_set(options)
  return options.lengths and (options.examples ~= nil or source.is_file(options.lengths))
end

-- The job's own number of steps, where it has one.
local function steps_of_job(arguments, options, loader)
  if arguments.max_steps > 0 then
    return arguments.max_steps
  elseif has_data_set(options) then
    local per_epoch = release.trainer_counts_short_steps
        and divide_up(loader.per_epoch, options.accumulate)
      or math.max(loader.per_epoch // options.accumulate, 1)
    return math.max(math.ceil(arguments.num_train_epochs * per_epoch), 1)
  end
end

local function steps_without_an_end(options, loader)
  if loader.period < math.huge then
    return STEPS_OF_ONE_SHAPE - 1 + divide_up(loader.period, options.accumulate)
  end
  local sentence = "Simulates %d steps of randomly drawn lengths. A longer job is likely to get "
    .. "longer batches; --max_steps sets the number of steps."
  sim.note(sentence:format(STEPS_OF_DRAWN_LENGTHS))
  return STEPS_OF_DRAWN_LENGTHS
end

local function first_of(list, count)
  local first = {}
  for i = 1, list and count or 0 do
    first[i] = list[(i - 1) % #list + 1]
  end
  return list and first
end

local function evaluation_loader(given, network, training)
  local options = over(given, { batch = given.eval_batch, accumulate = 1 })
  options.sampler = training and given.sampler == "group_by_length" and given.sampler
    or "sequential"
  options.seeds_each_epoch = release.trainer_seeds_evaluation
  options.packing = given.eval_packing
  local together = options.batch * sim.ranks()
  local count = given.eval_examples or EVALUATION_BATCHES * together
  options.lengths, options.examples = given.eval_lengths, count
  local has_file = given.eval_lengths and source.is_file(given.eval_lengths)
  if not given.eval_examples and not has_file then
    local sentence = "Assumes %d examples to evaluate; --eval-examples or --eval-lengths sets them."
    sim.note(sentence:format(count))
  end
  local examples = given.eval_lengths and load_examples(options, network, count)
    or training and { sources = first_of(training.sources, count) }
  if not examples then
    return loaders.of_shapes(options, network), divide_up(count, together)
  elseif not given.eval_lengths then
    examples.targets = first_of(training.targets, count)
  end
  local loader = loaders.of_examples(options, examples)
  return loader, loader.per_epoch
end

local function steps_between_evaluations(arguments, plan, job_steps)
  local every = arguments.eval_steps or arguments.logging_steps
  if arguments.eval_strategy == "no" then
    return math.huge
  elseif arguments.eval_strategy == "epoch" then
    every = plan.steps_per_epoch
  elseif every == 0 then
    fail("to evaluate every so many steps, --eval_steps must be above 0")
  else
    every = every < 1 and math.ceil(every * (job_steps or plan.steps)) or math.floor(every)
  end
  if job_steps or every < plan.steps then
    return every
  end
  -- The steps stand for a longer job, which goes on after it has evaluated.
  every = math.max(plan.steps - 1, 1)
  sim.note(
    ("Assumes an evaluation after step %d, as the job's number of steps isn't known."):format(every)
  )
  return every
end

local function plan_evaluation(arguments, options, network, plan, job_steps)
  local strategy = arguments.eval_strategy
  if strategy == "no" and not arguments.do_eval and not arguments.eval_on_start then
    return nil
  end
  local ends = plan.is_whole or not job_steps
  local evaluation = {
    every = steps_between_evaluations(arguments, plan, job_steps),
    on_start = arguments.eval_on_start,
    on_last_step = plan.is_whole
      and (strategy == "epoch" or strategy == "steps" and release.trainer_evaluates_last_step),
    after_training = arguments.do_eval and ends,
    drops_every = arguments.batch_eval_metrics and 1 or arguments.eval_accumulation_steps,
  }
  evaluation.loader, evaluation.batches = evaluation_loader(options, network, plan.loader.examples)
  return evaluation
end

---@param arguments table the options of `trainer`
---@param given table those of `train`
---@param network Module or just a table with its `task`
---@return Plan
function plans.new(arguments, given, network)
  local options = over(given, { data_seed = arguments.data_seed })
  options.global_generator = given.sampler == "group_by_length" and new_generator(given.seed)
  options.max_length = given.max_length or data.default_max_length(given, network)
  local asked = arguments.max_steps > 0 and arguments.max_steps or arguments.steps
  local loader = training_loader(options, network, asked)
  local job_steps = steps_of_job(arguments, options, loader)
  local steps = math.min(arguments.steps or math.huge, job_steps or math.huge)
  local plan = {
    loader = loader,
    steps = steps < math.huge and steps or steps_without_an_end(options, loader),
    steps_per_epoch = loader.examples and divide_up(loader.per_epoch, options.accumulate)
      or math.huge,
    is_whole = steps == job_steps,
    has_data_set = has_data_set(options),
    empty_cache_every = arguments.torch_empty_cache_steps,
  }
  if job_steps and not plan.is_whole then
    sim.note(("Simulates only the first %d of the job's %d steps."):format(steps, job_steps))
  end
  plan.evaluation = plan_evaluation(arguments, options, network, plan, job_steps)
  return plan
end

return plans

-- The loop of `train`. A batch and an optimizer step are each a part, so Lua runs only a few times,
-- however long the job is and however its lengths vary.
local batch_step = require("training.batch")
local data = require("data")
local fail = require("fail")
local jobs = require("training.job")
local sim = require("sim")
local source = require("data.source")
local steps = require("sim.steps")

local loop = {}

local function batch_part(job, synchronizes)
  local name = job.recipe and job.recipe .. (synchronizes and "batch" or "batch without sync")
  return sim.part(function(key)
    if not synchronizes then
      return job.model:no_sync(batch_step.train, job, key, false)
    end
    return batch_step.train(job, key, true)
  end, name)
end

local function make_parts(job)
  local parts = { last_batch = batch_part(job, true) }
  parts.earlier_batch = job.model.no_sync and batch_part(job, false) or parts.last_batch
  parts.optimize = sim.part(function(overflowed)
    job.on_main_rank(job.optimize, job, overflowed)
    sim.end_phase("optimizer", "step # optimizer")
  end)
  parts.empty_cache = sim.part(function(drops_gradients)
    if drops_gradients then
      jobs.zero_grad(job)
    end
    sim.empty_cache()
  end)
  return parts
end

-- A caught OOM skips the rest of its step.
local function train_step(options, parts, schedule, step)
  local first, last = schedule.batches_of(step)
  for number = first, last do
    local part = number == last and parts.last_batch or parts.earlier_batch
    if number > first then
      steps.restart_work_count()
    end
    local keys = schedule.batch(number)
    if not options.catch_oom then
      part(keys)
    elseif not part:try(keys) then
      return parts.empty_cache(true)
    end
  end
  parts.optimize(step <= options.skipped_steps)
  if options.empty_cache_every and step % options.empty_cache_every == 0 then
    parts.empty_cache()
  end
end

---@param a integer
---@param b? integer
---@return integer
function loop.least_multiple(a, b)
  local x, y = a, b or 1
  while y > 0 do
    x, y = y, x % y
  end
  return a // x * (b or 1)
end

-- After how many steps the job does the same again.
local function period_of(options, schedule)
  if schedule.period == math.huge then
    return math.huge
  end
  local least_multiple = loop.least_multiple
  local period = least_multiple(schedule.period, options.accumulate) // options.accumulate
  period = math.min(least_multiple(period, options.empty_cache_every), options.steps)
  return least_multiple(period, options.eval_every)
end

-- An epoch may be too short to show the optimizer's state, so --epochs never lowers the steps.
local function settle_steps(options, examples)
  if not examples then
    return options.epochs and fail("--epochs needs a data set: a file of --lengths, or --examples")
  end
  local per_batch = options.batch * sim.ranks()
  local per_epoch = (examples + per_batch - 1) // per_batch
  local whole = (per_epoch * (options.epochs or 1) + options.accumulate - 1) // options.accumulate
  if options.epochs then
    options.steps = math.max(whole, options.steps)
    steps.resolve("steps", options.steps)
  elseif options.steps < whole and source.is_file(options.lengths) then
    local sentence = "These %d steps cover only %d of the %d examples, and a later batch may need "
      .. "more. --epochs 1 runs them all."
    local seen = options.steps * options.accumulate * per_batch
    sim.note(sentence:format(options.steps, seen, examples))
  end
  steps.resolve("examples", examples)
end

local function schedule_of(job)
  local options = job.options
  if options.shapes then
    local list = require("data.shapes").schedule(job)
    options.steps = options.runs_all_shapes and list.step_count or options.steps
    steps.resolve("steps", options.steps)
    return list
  end
  local schedule = job.route(data.schedule(options, job.network))
  settle_steps(options, schedule.count)
  function schedule.batches_of(step)
    return (step - 1) * options.accumulate + 1, step * options.accumulate
  end
  return schedule
end

---@param job TrainingJob
function loop.run(job)
  local options, parts, schedule = job.options, make_parts(job), schedule_of(job)
  if steps.only_lists() then
    return require("data.shapes").publish(job, schedule, schedule.batches_of)
  end
  local evaluate = options.eval_steps > 0
    and require("training.evaluation")(job, data.schedule(options, job.network, true))
  local function body(step)
    train_step(options, parts, schedule, step)
    if evaluate and (step == options.steps or step % (options.eval_every or math.huge) == 0) then
      evaluate()
    end
  end
  local period, skipped =
    period_of(options, schedule), math.min(options.skipped_steps, options.steps - 1)
  sim.plan(options.steps)
  sim.steps(skipped, body, period)
  sim.steps(options.steps - 1 - skipped, body, period)
  sim.steps(1, body, math.huge)
end

return loop

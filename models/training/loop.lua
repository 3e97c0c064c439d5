-- The training loop, in the order of Hugging Face's Trainer. A batch and an optimizer step are each
-- a part, so Lua runs once for each size of batch, however long the job is.
local batches = require("training.batches")
local data = require("data")
local sim = require("sim")
local torch = require("torch")

---@class Job
---@field options table
---@field network Module
---@field model Module the network, or its parallel wrapper
---@field parameters Tensor[]
---@field optimizer Optimizer
---@field scaler GradScaler
---@field autocast? Dtype

local loop = {}

--- The model's outputs for a batch.
---@param job Job
---@return Outputs
function loop.forward(job, batch)
  local outputs = job.autocast and torch.autocast(job.autocast, job.model, batch)
    or job.model(batch)
  if outputs.storage then
    return { loss = outputs }
  end
  torch.touch(outputs.logits, outputs.cache, outputs.encoder_states)
  return outputs
end

local train_on = torch.frame(function(job, key)
  local batch, label = batches.make(job.network, key, job.options)
  local loss = loop.forward(job, torch.hold(batch)).loss
  sim.end_phase("forward", "batch # forward")
  if job.options.accumulate > 1 then
    loss = loss / job.options.accumulate
  end
  job.scaler:scale(torch.hold(loss)):backward()
  sim.end_phase("backward", "batch # backward")
  return label
end)

local function batch_part(job, synchronizes)
  return sim.part(function(key)
    if job.model.no_sync and not synchronizes then
      return job.model:no_sync(train_on, job, key)
    end
    return train_on(job, key)
  end)
end

local function optimizer_part(job)
  local form = job.options.zero_grad
  return sim.part(function(overflowed)
    job.scaler:unscale_()
    if job.options.clip then
      torch.clip_grad_norm_(job.parameters)
    end
    job.scaler:step(job.optimizer, overflowed)
    job.scaler:update()
    job.optimizer:zero_grad(form and form == "none")
    sim.end_phase("optimizer", "step # optimizer")
  end)
end

local function evaluation_part(job)
  return sim.part(torch.frame(function(key)
    local batch, label = batches.make(job.network, key, job.options)
    job.model:eval()
    torch.no_grad(loop.forward, job, batch)
    job.model:train()
    torch.touch(batch)
    sim.end_phase("eval", "eval #")
    return label
  end))
end

local function least_multiple(a, b)
  if a == math.huge or not b then
    return a
  end
  local x, y = a, b
  while y > 0 do
    x, y = y, x % y
  end
  return a // x * b
end

---@param job Job
function loop.run(job)
  local options, schedule = job.options, data.schedule(job.options)
  local accumulating, synchronizing = batch_part(job, false), batch_part(job, true)
  local optimize, evaluate = optimizer_part(job), evaluation_part(job)
  local empty_cache = sim.part(function()
    sim.empty_cache()
  end)
  local function train_step(step)
    for micro = 1, options.accumulate do
      local part = (micro == options.accumulate or not job.model.no_sync) and synchronizing
        or accumulating
      part(schedule.batch((step - 1) * options.accumulate + micro))
    end
    optimize(step <= options.skipped_steps)
    if options.empty_cache_every and step % options.empty_cache_every == 0 then
      empty_cache()
    end
  end
  local period = least_multiple(schedule.period, options.accumulate)
  period = least_multiple(
    period == math.huge and period or period // options.accumulate,
    options.empty_cache_every
  )
  local skipped = math.min(options.skipped_steps, options.steps - 1)
  sim.plan(options.steps)
  sim.steps(skipped, train_step, period)
  sim.steps(options.steps - 1 - skipped, train_step, period)
  sim.steps(1, function(step)
    train_step(step)
    for index = 1, options.eval_steps do
      sim.end_round()
      evaluate(schedule.batch(index))
    end
  end, math.huge)
end

return loop

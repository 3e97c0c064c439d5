-- One optimizer step of Trainer, as parts. Trainer first moves all the step's batches to the GPU,
-- and keeps them until it has those of the next step.
local batch_step = require("training.batch")
local batches = require("training.batches")
local fail = require("fail")
local recorder = require("sim.recorder")
local sim = require("sim")
local steps = require("sim.steps")
local torch = require("torch")

---@class TrainerStep
---@field job TrainingJob
---@field inputs table<string, Tensor[]> cells: the batches that are on the GPU
local Step = {}
Step.__index = Step

--- A batch that an earlier part has allocated. Were its sizes kept in the state, no two steps
--- would share a recording.
---@param job TrainingJob
---@param key integer
---@return Batch batch
---@return string label
function Step.resident_batch(job, key)
  recorder.mute(true)
  local batch, label = batches.make(job.network, key, job.options)
  if job.network.accepts_loss_kwargs then
    batch.num_items_in_batch = torch.empty({}, torch.int64)
  end
  recorder.mute(false)
  return batch, label
end

local function forward_and_backward(job, batch, kind)
  local loss = batch_step.forward(job, batch).loss or fail("the model returns no loss")
  sim.end_phase("forward", "batch # forward")
  torch.hold(loss)
  if kind.empties_cache then
    sim.empty_cache()
  end
  job.backward(job, torch.hold(loss / job.options.accumulate), kind.synchronizes)
end

local train_batch = torch.frame(function(job, key, kind)
  local batch, label = Step.resident_batch(job, key)
  job.around_batch(forward_and_backward, job, batch, kind)
  sim.end_phase("backward", "batch # backward")
  return label
end)

local function batch_part(job, kind, name)
  return sim.part(function(key)
    if not kind.synchronizes and job.model.no_sync then
      return job.model:no_sync(train_batch, job, key, kind)
    end
    return train_batch(job, key, kind)
  end, job.recipe and job.recipe .. name)
end

function Step:batch_part(synchronizes, empties_cache)
  local name = (synchronizes and "batch" or "batch without sync") .. (empties_cache and "!" or "")
  self.batch_parts[name] = self.batch_parts[name]
    or batch_part(self.job, { synchronizes = synchronizes, empties_cache = empties_cache }, name)
  return self.batch_parts[name]
end

local function continuing(body)
  local part = sim.part(body)
  part.continues = true
  return part
end

-- Each cell holds a chain of lists, so that a step of any number of batches needs only two.
function Step:make_input_parts()
  local job, inputs = self.job, self.inputs
  self.fetch = continuing(function(key)
    local batch, label = batches.make(job.network, key, job.options)
    sim.set(inputs, "next", { inputs.next or {}, table.unpack(batch) })
    if job.network.accepts_loss_kwargs and batch.labels then
      torch.touch(batch.labels:ne(-100):sum())
    end
    return label
  end)
  self.replace = continuing(function()
    sim.set(inputs, "current", inputs.next)
    sim.set(inputs, "next", nil)
  end)
end

local function copy_of(keys)
  return type(keys) == "table" and table.move(keys, 1, #keys, 1, {}) or keys
end

--- Trains on the batches with these numbers, and steps the optimizer.
---@param loader Loader
---@param first integer
---@param last integer
---@param settings { empties_cache: boolean, overflowed: boolean }
function Step:run(loader, first, last, settings)
  local fetched = {}
  for number = first, last do
    fetched[#fetched + 1] = copy_of(loader.batch(number))
    self.fetch(fetched[#fetched])
  end
  self.replace()
  for i, keys in ipairs(fetched) do
    steps.restart_work_count()
    self:batch_part(i == #fetched, settings.empties_cache)(keys)
  end
  self.optimize(settings.overflowed)
end

--- Drops the last step's batches, as happens when Trainer.train returns.
function Step:finish()
  self.replace()
end

---@param job TrainingJob
---@return TrainerStep
function Step.new(job)
  local self = setmetatable({ job = job, inputs = {}, batch_parts = {} }, Step)
  self:make_input_parts()
  self.optimize = sim.part(function(overflowed)
    job.optimize(job, overflowed)
    sim.end_phase("optimizer", "step # optimizer")
  end)
  -- The running loss, the last batch's loss, the gradients' norm and the number of labels.
  for _ = 1, 4 do
    sim.keep(torch.empty({}))
  end
  return self
end

return Step

-- One batch of training: forward, the loss, and backward.
local batches = require("training.batches")
local fail = require("fail")
local sim = require("sim")
local torch = require("torch")

local batch_step = {}

-- Under no_grad, DataParallel returns the logits of all its GPUs, gathered on GPU 0.
local function smoothed_loss(job, logits, labels)
  local smooth, is_causal = require("training.label_smoothing"), job.network.task == "causal"
  if not job.parallel.is_one_process or sim.ranks() == 1 then
    return smooth(logits, labels, is_causal)
  elseif torch.is_grad_enabled() then
    sim.note("Assumes that each GPU smooths its own labels. Trainer does it all on GPU 0.")
    return smooth(logits, labels, is_causal)
  end
  return job.on_main_rank(function()
    local all_labels = torch.input({ logits:size(0), select(2, labels:size()) }, labels.dtype)
    return smooth(logits, all_labels, is_causal)
  end)
end

--- Calls the model, and smooths the labels. This is what `job.compute_loss` replaces.
---@param job TrainingJob
---@param batch Batch
---@return Outputs
function batch_step.outputs_of(job, batch)
  local smoothing = job.options.label_smoothing
  local is_smoothed = smoothing > 0 and batch.labels and not job.network.smooths_labels
  if is_smoothed and batch.labels.dtype.floating then
    fail("--label-smoothing needs class labels, and this model does regression")
  end
  batch.label_smoothing = smoothing
  local outputs =
    job.model(is_smoothed and setmetatable({ labels = false }, { __index = batch }) or batch)
  if outputs.storage then
    return { loss = outputs }
  elseif is_smoothed then
    outputs.loss = smoothed_loss(job, outputs.logits, batch.labels)
  end
  return outputs
end

--- The model's outputs for a batch. They are alive until this returns.
---@param job TrainingJob
---@param batch Batch
---@return Outputs
function batch_step.forward(job, batch)
  local compute = job.compute_loss or batch_step.outputs_of
  local autocast = not job.autocasts_in_model and job.autocast
  local outputs = autocast and torch.autocast(autocast, compute, job, batch) or compute(job, batch)
  torch.touch(outputs.logits, outputs.cache, outputs.encoder_states, outputs.loss)
  torch.touch(outputs.router_logits)
  return outputs
end

--- Models --leak: a script that appends each batch's loss or logits to a list.
---@param job TrainingJob
---@param outputs Outputs
function batch_step.leak(job, outputs)
  local leak = job.options.leak
  if leak == "outputs" then
    sim.keep((outputs.logits or outputs.loss):detach())
  elseif leak and outputs.loss then
    sim.keep(leak == "graph" and outputs.loss or outputs.loss:detach())
  end
end

local function forward_and_backward(job, batch, synchronizes)
  local outputs = batch_step.forward(job, batch)
  local loss = outputs.loss or fail("the model returns no loss")
  batch_step.leak(job, outputs)
  sim.end_phase("forward", "batch # forward")
  if job.options.accumulate > 1 then
    loss = loss / job.options.accumulate
  end
  job.backward(job, torch.hold(loss), synchronizes)
end

--- Returns the batch's label.
---@type fun(job: TrainingJob, key: integer, synchronizes: boolean): string
batch_step.train = torch.frame(function(job, key, synchronizes)
  local batch, label = batches.make(job.network, key, job.options)
  job.around_batch(forward_and_backward, job, torch.hold(batch), synchronizes)
  sim.end_phase("backward", "batch # backward")
  return label
end)

return batch_step

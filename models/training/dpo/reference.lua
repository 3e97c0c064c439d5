-- DPO's reference model: a second copy of the network, which only runs forward.
local fail = require("fail")
local jobs = require("training.job")
local networks = require("networks")
local torch = require("torch")

local reference = {}

local function build(job, prepare)
  local options = {}
  for name, value in pairs(job.options) do
    options[name] = value
  end
  options.dpo, options.checkpointing, options.neftune, options.freeze = false, false, false, ""
  local own = jobs.new(options, networks.build(options))
  prepare(own)
  if options.is_trainer then
    require("training.trainer.model").prepare(own)
  end
  own.network:eval()
  return own
end

-- With FSDP 2, TRL makes the whole reference one unit, which is gathered for each forward pass. A
-- root would stay gathered, so it gets an empty one around it.
local function shard_as_one_unit(own)
  own.model = torch.nn.Sequential(own.network)
  torch.fully_shard(own.model, {
    units = { own.network },
    dtype = own.dtype,
    param_dtype = own.autocast,
    reshard_after_forward = own.fsdp.reshard_after_forward,
    cpu_offload = own.fsdp.offload_params,
  })
  own.autocast = nil
end

-- The reference has no gradients to average, so only a mode that shards the weights wraps it.
local function place_both(job, mode, prepare)
  if mode.place_with_reference then
    job.reference = build(job, prepare)
    return mode.place_with_reference(job, job.reference)
  end
  mode.place(job)
  job.reference = build(job, prepare)
  job.reference.parallel.place(job.reference)
  if job.fsdp and job.fsdp.version ~= "1" then
    shard_as_one_unit(job.reference)
  elseif job.fsdp or job.options.fsdp then
    -- Only a network that is trained gets fp32 weights for mixed precision.
    job.reference.autocast = job.autocast ~= job.dtype and job.autocast or nil
    job.reference.parallel.wrap(job.reference)
  end
end

--- Has the job load a reference model when it moves its own network to the GPU.
---@param job TrainingJob
---@param prepare fun(job: TrainingJob) does to the reference what DPO does to both networks
function reference.add(job, prepare)
  if not job.model_type then
    fail("--dpo can't copy a model of your own as its reference model; --lora needs no copy")
  end
  local mode = job.parallel
  local function place()
    place_both(job, mode, prepare)
  end
  job.parallel = setmetatable({ place = place }, { __index = mode })
end

return reference

-- Sets a training job up from the options of `train`, and runs it.
local fail = require("fail")
local loop = require("training.loop")
local sim = require("sim")
local torch = require("torch")

local training = {}

local AUTOCAST_DTYPES = { fp16 = torch.float16, bf16 = torch.bfloat16 }

local OPTIMIZERS = {
  ["adamw"] = { "AdamW" },
  ["adamw-fused"] = { "AdamW", { fused = true } },
  ["adamw-hf"] = { "HuggingFaceAdamW" },
  ["sgd"] = { "SGD" },
}

local function freeze(network, words)
  for _, parameter in ipairs(network:parameters()) do
    for word in words:gmatch("[^,]+") do
      if parameter.name:find(word, 1, true) then
        parameter:requires_grad_(false)
      end
    end
  end
end

-- As in Trainer, weights that decay come first, and biases and norms second.
local function parameter_groups(parameters)
  local decaying, others = {}, {}
  for _, parameter in ipairs(parameters) do
    local name = parameter.name
    local is_exempt = name:find("bias") or name:lower():find("norm") or name:find("ln_")
    if parameter.grad_fn then
      table.insert(is_exempt and others or decaying, parameter)
    end
  end
  if #decaying + #others == 0 then
    fail("every parameter is frozen, so there is nothing to train")
  end
  return { decaying, others }
end

local function parallelize(network, options)
  if options.world == 1 then
    return network
  end
  local model = torch.DistributedDataParallel(network, {
    bucket_cap_mb = options.bucket_cap_mb,
    gradient_as_bucket_view = options.bucket_view,
    find_unused_parameters = options.find_unused,
    broadcast_buffers = options.broadcast_buffers,
  })
  sim.end_phase("parallel")
  return model
end

--- Trains a network as `train` does.
---@param options table those of `train`
---@param network? Module on the host; by default the one that --model names
function training.run(options, network)
  network = network or require("networks").build(options)
  if options.checkpointing then
    require("training.checkpointing")(network, options.reentrant)
  end
  if options.freeze ~= "" then
    freeze(network, options.freeze)
  end
  network:cuda(options.precision == "bf16-true" and torch.bfloat16 or nil)
  sim.end_phase("model")
  local job = { options = options, network = network, model = parallelize(network, options) }
  local kind = OPTIMIZERS[options.optimizer]
  job.parameters = network:parameters()
  job.optimizer = torch.optim[kind[1]](parameter_groups(job.parameters), kind[2])
  job.scaler = torch.GradScaler({ enabled = options.precision == "fp16" })
  job.autocast = AUTOCAST_DTYPES[options.precision]
  loop.run(job)
end

return training

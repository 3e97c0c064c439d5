-- Sets a training job up from the options of `train`, and runs it.
local fail = require("fail")
local loop = require("training.loop")
local sim = require("sim")
local torch = require("torch")
local words = require("words")

local training = {}

local MOST_GPUS_OF_A_PROCESS = 64
local AUTOCAST_DTYPES = { fp16 = torch.float16, bf16 = torch.bfloat16 }

-- Options that decide which batches come, or where they run, and not what a batch allocates.
local BEYOND_A_BATCH = words.set([[capacity outside alloc_conf memory_fraction addresses seed steps
  batch seq lengths examples sampler longest_first max_length pad_to padding empty_cache_every]])

local OPTIMIZERS = {
  ["adafactor"] = { "Adafactor" },
  ["adamw"] = { "AdamW" },
  ["adamw-fused"] = { "AdamW", { fused = true } },
  ["adamw-hf"] = { "HuggingFaceAdamW" },
  ["adamw-8bit"] = { "AdamW8bit" },
  ["sgd"] = { "SGD" },
}

local function freeze(network, list)
  local parameters = network:parameters()
  for word in list:gmatch("[^,]+") do
    local found = false
    for _, parameter in ipairs(parameters) do
      if parameter.name:find(word, 1, true) then
        parameter:requires_grad_(false)
        found = true
      end
    end
    if not found then
      sim.note(("In --freeze, '%s' is in no parameter's name."):format(word))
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

local function call(body, ...)
  return body(...)
end

local function on_first_rank(body, ...)
  return sim.on_rank(0, body, ...)
end

local function place(job)
  local options, network = job.options, job.network
  if options.precision == "apex-o2" then
    require("training.apex").halve(network)
  elseif not options.fsdp then -- which moves a unit at a time
    job.on_main_rank(
      network.cuda,
      network,
      options.precision == "bf16-true" and torch.bfloat16 or nil
    )
  end
end

local function use_data_parallel(job)
  job.model = torch.DataParallel(job.network)
  function job.around_backward(body)
    job.model:around_backward(body)
  end
end

local function use_ddp(job)
  local options = job.options
  job.model = torch.DistributedDataParallel(job.network, {
    bucket_cap_mb = options.bucket_cap_mb,
    gradient_as_bucket_view = options.bucket_view,
    find_unused_parameters = options.find_unused,
    broadcast_buffers = options.broadcast_buffers,
  })
end

local function parallelize(job)
  if job.options.data_parallel then
    use_data_parallel(job)
  elseif job.options.fsdp then
    require("training.fsdp")(job.network, job.options)
  elseif job.options.shard ~= "gradients" then -- that wrapper needs the optimizer first
    use_ddp(job)
  end
  sim.end_phase("parallel")
end

local function set_precision(job)
  local precision = job.options.precision
  job.autocast = AUTOCAST_DTYPES[precision]
  job.scaler =
    torch.GradScaler({ enabled = precision == "fp16" or precision:match("^apex") ~= nil })
  if precision == "apex-o1" then
    require("training.apex").use_o1(job)
  elseif precision == "apex-o2" then
    job.parameters = require("training.apex").masters_of(job.parameters)
    require("training.apex").use_o2(job)
  end
end

local function build_optimizer(groups, options)
  local kind = OPTIMIZERS[options.optimizer]
  if not options.shard then
    return torch.optim[kind[1]](groups, kind[2])
  end
  local sharded = options.shard == "optimizer" and "ZeroRedundancyOptimizer" or "OSS"
  return torch.optim[sharded](groups, torch.optim[kind[1]], kind[2])
end

local function check_combination(options)
  if options.data_parallel and options.world > MOST_GPUS_OF_A_PROCESS then
    fail("--data-parallel is one process, so --world can be at most %d", MOST_GPUS_OF_A_PROCESS)
  elseif options.precision:match("^apex") and (options.data_parallel or options.fsdp) then
    fail("--precision %s is modelled on one GPU and with DDP only", options.precision)
  elseif options.generate and options.eval_steps == 0 then
    fail("--generate runs in evaluation, so it needs --eval-steps")
  elseif options.beams > 1 and not options.generate then
    fail("--beams needs --generate, the number of new tokens")
  elseif options.data_parallel and (options.fsdp or options.shard) then
    fail("--data-parallel can't be combined with --fsdp or --shard")
  elseif options.fsdp and options.world == 1 then
    fail("--fsdp needs a --world above 1")
  elseif options.shard and (options.fsdp or options.precision == "apex-o2") then
    fail("--shard can't be combined with --fsdp or --precision apex-o2")
  end
end

local function recipe_of(options)
  local settings = {}
  for _, name in ipairs(words.sorted_keys(options)) do
    settings[#settings + 1] = not BEYOND_A_BATCH[name]
        and ("%s=%q "):format(name, tostring(options[name]))
      or nil
  end
  return table.concat(settings)
end

--- Trains a network as `train` does.
---@param options table those of `train`
---@param network? Module on the host; by default the one that --model names
function training.run(options, network)
  check_combination(options)
  if options.eval_every and options.eval_steps == 0 then
    sim.note("--eval-every makes no difference without --eval-steps.")
  end
  local recipe = not network and recipe_of(options) or nil
  network = network or require("networks").build(options)
  if options.checkpointing then
    require("training.checkpointing")(network, options.reentrant)
  end
  if options.lora > 0 then
    require("training.lora")(network, options)
  end
  if options.freeze ~= "" then
    freeze(network, options.freeze)
  end
  ---@type TrainingJob
  local job = { options = options, network = network, model = network, recipe = recipe }
  job.around_batch, job.around_backward = call, call
  job.on_main_rank = options.data_parallel and options.world > 1 and on_first_rank or call
  place(job)
  sim.end_phase("model")
  if options.world > 1 then
    parallelize(job)
  end
  job.parameters = network:parameters()
  set_precision(job)
  job.optimizer = build_optimizer(parameter_groups(job.parameters), options)
  if options.world > 1 and options.shard == "gradients" then
    job.model = torch.ShardedDataParallel(network, job.optimizer)
  end
  loop.run(job)
end

return training

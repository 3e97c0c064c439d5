-- FSDP 1 and 2, as accelerate sets them up from `job.fsdp`.
local fail = require("fail")
local host_memory = require("training.host_memory")
local plain = require("training.parallel.fsdp")
local sim = require("sim")
local torch = require("torch")
local units = require("training.parallel.fsdp_units")

---@type ParallelMode
local fsdp = setmetatable({}, { __index = plain })

local USUAL_GPUS_OF_A_NODE = 8
local PREFETCHES = { backward_pre = "pre", backward_post = "post" }

function fsdp.conflict(options)
  if options.fsdp_layers then
    return "--fsdp-layers is for plain --fsdp; in --fsdp-config, give transformer_layer_cls_to_wrap"
  elseif options.generate then
    return "generation under accelerate's FSDP isn't modelled; oomsim record runs such a job"
  end
  return plain.conflict(options)
end

-- A checkpoint inside another isn't modelled. Around an adapter's matrix, it saves next to nothing.
local function add_checkpoints(job, chosen)
  if job.options.checkpointing then
    fail("FSDP's activation_checkpointing and gradient checkpointing can't both be on")
  end
  local is_inside = {}
  for i = #chosen, 1, -1 do
    local owner, forward = chosen[i], chosen[i].forward
    if not is_inside[owner] then
      function owner.forward(...)
        return torch.checkpoint({ use_reentrant = false }, forward, ...)
      end
    end
    for _, entry in ipairs(owner:named_modules()) do
      is_inside[entry.module] = true
    end
  end
  local config = job.network.config
  if type(config) == "table" and config.use_cache then
    config.use_cache = false
    sim.note("Assumes that use_cache is off, as FSDP's activation_checkpointing needs.")
  end
end

local function set_dtypes(job, upcasts)
  for _, parameter in ipairs(job.network:parameters()) do
    if parameter.on_host and upcasts and parameter.grad_fn then
      parameter.dtype = torch.float32
    elseif parameter.on_host and parameter.dtype.floating and not parameter.keeps_dtype then
      parameter.dtype = job.dtype or parameter.dtype
    end
  end
end

local function quantized_weight(network)
  for _, parameter in ipairs(network:parameters()) do
    if parameter.is_quantized then
      return parameter
    end
  end
end

local function checked_shard_size(size, what)
  if sim.ranks() % size ~= 0 then
    fail("%s is %d, which doesn't divide the %d GPUs", what, size, sim.ranks())
  end
  return size
end

local function ranks_of_a_copy(job)
  local strategy, gpus = job.fsdp.sharding_strategy, job.options.gpus_per_node
  if not strategy:find("^hybrid") then
    return strategy == "no_shard" and 1 or sim.ranks()
  end
  local size = math.min(gpus or USUAL_GPUS_OF_A_NODE, sim.ranks())
  if not gpus then
    sim.note(("Assumes %d GPUs on a node; --gpus-per-node sets it."):format(size))
  end
  return checked_shard_size(size, "the number of GPUs on a node")
end

local function bytes_of(tensors, only_trained)
  local bytes = 0
  for _, each in ipairs(tensors) do
    if each.is_shard and (each.grad_fn or not only_trained) then
      bytes = bytes + each:numel() * each.dtype.size
    end
  end
  return bytes
end

local function add_host_memory(job, parameters, gradients)
  local options, trained = job.options, bytes_of(job.network:parameters(), true)
  local has_moments = options.optimizer ~= "sgd"
  host_memory.add(options, "parameters", parameters)
  host_memory.add(options, "gradients", gradients)
  host_memory.add(options, "optimizer state", has_moments and 2 * trained or 0)
  if has_moments and options.optimizer ~= "adamw" and options.optimizer ~= "adamw-fused" then
    sim.note("Assumes that the offloaded optimizer keeps two moments, as AdamW does.")
  end
end

-- peft casts an adapter's input to the dtype of its shard, and then FSDP gathers it in another.
local function check_adapters(network, dtype)
  for _, parameter in ipairs(network:parameters()) do
    if parameter.grad_fn and parameter.dtype ~= dtype then
      local message = "FSDP 1 gathers the %s adapters in %s, the dtype of the 4-bit storage, and "
        .. "PyTorch fails on that without autocast; add mixed precision, or set --lora-dtype"
      fail(message, parameter.dtype.name, dtype.name)
    end
  end
end

-- With 4-bit weights, Trainer makes their storage's dtype that of the computation.
local function wrap_version_1(job)
  local network, settings, has_adapters = job.network, job.fsdp, job.options.lora > 0
  local strategy, quantized = settings.sharding_strategy, quantized_weight(network)
  if strategy == "no_shard" and settings.offload_params then
    fail("FSDP's NO_SHARD with offload_params isn't modelled")
  end
  local chosen = units.of_version_1(network, settings, has_adapters)
  if settings.activation_checkpointing then
    add_checkpoints(job, chosen)
  end
  set_dtypes(job, false)
  local storage = has_adapters and quantized and quantized.dtype.floating and quantized.dtype
  if storage and not job.autocast then
    check_adapters(network, storage)
  end
  local shards = require("torch.parallel.fsdp1")(network, {
    units = chosen,
    reshards = strategy == "full_shard" or strategy == "hybrid_shard",
    is_replicated = strategy == "no_shard",
    ranks = ranks_of_a_copy(job),
    param_dtype = storage or job.autocast,
    upcasts = job.autocast ~= nil,
    offloads = settings.offload_params,
    backward_prefetch = PREFETCHES[settings.backward_prefetch],
    prefetches_forward = settings.forward_prefetch,
    uses_originals = settings.use_orig_params,
    syncs_states = settings.sync_module_states,
  })
  if settings.offload_params then
    add_host_memory(job, bytes_of(shards), bytes_of(shards)) -- frozen ones get a gradient too
  end
  sim.note(
    "Assumes that every rank's FSDP shards are like rank 0's, and that the GPU keeps up with the "
      .. "CPU. If it lags, FSDP 1 reserves more, since freed parameters can't be reused until "
      .. "their streams finish."
  )
end

local function on_gpu(network)
  local loaded = {}
  for _, parameter in ipairs(network:parameters()) do
    if not parameter.on_host then
      loaded[#loaded + 1] = parameter
    end
  end
  return loaded
end

-- The mixed-precision policy replaces autocast.
local function wrap_version_2(job)
  local network, settings, quantized = job.network, job.fsdp, quantized_weight(job.network)
  local chosen = units.of_version_2(network, settings)
  if settings.activation_checkpointing then
    add_checkpoints(job, chosen)
  end
  set_dtypes(job, job.autocast and not quantized)
  local loaded = on_gpu(network)
  local last_unit, embedding = units.add_ends(network, chosen, job.options.lora > 0)
  torch.fully_shard(network, {
    units = chosen,
    last_unit = last_unit,
    param_dtype = job.autocast,
    reshard_after_forward = settings.reshard_after_forward,
    shard_size = checked_shard_size(settings.dp_shard_size or sim.ranks(), "dp_shard_size"),
    cpu_offload = settings.offload_params,
    load_from_rank_0 = settings.cpu_ram_efficient_loading and not quantized,
    no_sync = true,
  })
  -- accelerate has the former state dict and the embedding in variables until here.
  torch.touch(loaded, embedding and embedding.weight.moved)
  job.autocast = nil
  if settings.offload_params then
    local shards = network:parameters()
    add_host_memory(job, bytes_of(shards), bytes_of(shards, true))
  end
  sim.note("FSDP 2 is set up as in accelerate 1.16, which also wraps the embedding and lm_head.")
end

function fsdp.wrap(job)
  job.network:name_modules()
  if job.fsdp.version == "1" then
    wrap_version_1(job)
  else
    wrap_version_2(job)
  end
end

return fsdp

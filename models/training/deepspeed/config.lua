-- From a job's ds_config to the engine's settings, with DeepSpeed's defaults, and with "auto"
-- filled in as transformers does it.
local dtypes = require("sim.dtypes")
local fail = require("fail")
local read = require("training.deepspeed.reader")
local sim = require("sim")
local source = require("training.deepspeed.source")
local words = require("words")

local ZERO = "zero_optimization."
local DEFAULTS = {
  stage = 0,
  contiguous_gradients = true,
  reduce_scatter = true,
  reduce_bucket_size = 500000000,
  use_multi_rank_bucket_allreduce = true,
  round_robin_gradients = false,
  compute_grad_norm = true,
  sub_group_size = 1000000000,
  prefetch_bucket_size = 50000000,
  param_persistence_threshold = 100000,
  model_persistence_threshold = math.maxinteger,
  max_live_parameters = 1000000000,
  max_reuse_distance = 1000000000,
  allgather_sequential = false,
  memory_efficient_linear = true,
}
local DTYPES = { fp16 = "float16", half = "float16", bf16 = "bfloat16", bfp16 = "bfloat16" }
DTYPES.fp32, DTYPES.float = "float32", "float32"

local BY_WIDTH = {
  [ZERO .. "reduce_bucket_size"] = function(width)
    return width * width
  end,
  [ZERO .. "prefetch_bucket_size"] = function(width)
    return width * width * 9 // 10
  end,
  [ZERO .. "param_persistence_threshold"] = function(width)
    return 10 * width
  end,
}

-- What each of these keys has to equal, and the options that set it in `train` and in `trainer`.
local function counterparts(options)
  return {
    ["bf16.enabled"] = { options.precision:find("^bf16") ~= nil, "--precision", "--bf16" },
    ["fp16.enabled"] = { options.precision == "fp16", "--precision", "--fp16" },
    train_micro_batch_size_per_gpu = { options.batch, "--batch", "--per_device_train_batch_size" },
    gradient_accumulation_steps = {
      options.accumulate,
      "--accumulate",
      "--gradient_accumulation_steps",
    },
    train_batch_size = { options.batch * options.accumulate * options.world, "--world", "--world" },
  }
end

local function match_options(values, origin, options)
  local wanted = counterparts(options)
  for _, key in ipairs({
    "bf16.enabled",
    "fp16.enabled",
    "train_micro_batch_size_per_gpu",
    "gradient_accumulation_steps",
    "train_batch_size",
  }) do
    local given, value = values[key], wanted[key][1]
    if given ~= nil and given ~= "auto" and given ~= value then
      local message = "%s: '%s' is %s, but the options make it %s. As in transformers they must "
        .. 'agree: change %s, or write "auto"'
      fail(message, origin, key, given, value, wanted[key][options.is_trainer and 3 or 2])
    end
    values[key] = value
  end
end

-- TRL copies the config for a reference model before transformers has filled these in, and
-- DeepSpeed then takes its defaults.
local function for_reference(values)
  for key in pairs(BY_WIDTH) do
    values[key] = values[key] ~= "auto" and values[key] or nil
  end
  values[ZERO .. "stage"] = values[ZERO .. "stage"] == 3 and 3 or 0
  values[ZERO .. "offload_optimizer.device"], values[ZERO .. "cpu_offload"] = nil, nil
  if values[ZERO .. "stage"] == 0 then
    values[ZERO .. "offload_param.device"], values[ZERO .. "cpu_offload_param"] = nil, nil
  end
end

local function fill_sizes(values, origin, network)
  local config = type(network.config) == "table" and network.config or {}
  local width = config.hidden_size or config.n_embd or config.d_model
  for _, key in ipairs(words.sorted_keys(values)) do
    if values[key] == "auto" and not BY_WIDTH[key] then
      fail("%s: '%s' can't be \"auto\", since transformers doesn't fill it in", origin, key)
    elseif values[key] == "auto" and not width then
      local message = "%s: '%s' is \"auto\", but the model's config has no hidden_size; give "
        .. "--deepspeed a ds_config with a number there"
      fail(message, origin, key)
    elseif values[key] == "auto" then
      values[key] = BY_WIDTH[key](width)
    end
  end
end

local function dtype_of(values, origin, key)
  local name = values[key] and values[key]:gsub("^torch%.", "")
  local dtype = dtypes[DTYPES[name] or name]
  if name and not (dtype and dtype.floating) then
    fail("%s: '%s' must be fp16, bf16 or fp32, not %s", origin, key, name)
  end
  return dtype
end

local function device_of(values, origin, name, old_name)
  local key = ZERO .. name .. ".device"
  local device = values[key] or values[ZERO .. old_name] and "cpu" or "none"
  if device ~= "none" and device ~= "cpu" and device ~= "nvme" then
    fail("%s: '%s' must be none, cpu or nvme, not %s", origin, key, device)
  end
  return device
end

-- DeepSpeed passes over what a stage can't offload.
local function set_offload(config, values, origin)
  local optimizer = device_of(values, origin, "offload_optimizer", "cpu_offload")
  local parameters = device_of(values, origin, "offload_param", "cpu_offload_param")
  config.offload_optimizer = optimizer ~= "none" and config.stage > 0
  config.offload_param = parameters ~= "none" and config.stage == 3
  config.pins_optimizer = values[ZERO .. "offload_optimizer.pin_memory"] ~= false
  if optimizer ~= "none" and config.stage == 0 or parameters ~= "none" and config.stage < 3 then
    local key = parameters ~= "none" and "offload_param" or "offload_optimizer"
    sim.note(("In the ds_config, '%s' does nothing at stage %d."):format(key, config.stage))
  end
  if config.stage == 3 and (optimizer == "nvme" or parameters == "nvme") then
    sim.note(
      "Offloading to NVMe is simulated as offloading to the CPU. So the CPU memory includes what "
        .. "goes to the disk, and leaves out the buffers for swapping."
    )
  end
end

local function set_optimizer(config, values, origin)
  local name = values["optimizer.type"]
  if name and name:lower() ~= "adam" and name:lower() ~= "adamw" then
    fail("%s: 'optimizer.type' is %s, and only Adam and AdamW are modelled", origin, name)
  end
  config.has_own_optimizer = name ~= nil
  config.has_fused_adam = name ~= nil and not values["optimizer.params.torch_adam"]
end

local function set_dtypes(config, values, origin)
  config.dtype = values["bf16.enabled"] and dtypes.bfloat16
    or values["fp16.enabled"] and dtypes.float16
    or nil
  local dtype = config.dtype or dtypes.float32
  config.communication_dtype = dtype_of(values, origin, "communication_data_type") or dtype
  config.accumulation_dtype = dtype_of(values, origin, "data_types.grad_accum_dtype") or dtype
  if config.accumulation_dtype ~= dtype and config.stage < 3 then
    fail("%s: 'data_types.grad_accum_dtype' is modelled only at stage 3", origin)
  end
end

local function with_defaults(values, origin)
  local config = {}
  for name, default in pairs(DEFAULTS) do
    config[name] = values[ZERO .. name]
    if config[name] == nil then
      config[name] = default
    end
  end
  if config.stage > 3 then
    fail("%s: 'zero_optimization.stage' must be 0, 1, 2 or 3", origin)
  elseif config.reduce_bucket_size == 0 then
    fail("%s: 'zero_optimization.reduce_bucket_size' must be above 0", origin)
  end
  local overlaps = values[ZERO .. "overlap_comm"]
  config.overlap_comm = overlaps or overlaps == nil and config.stage == 3
  config.prefetch_bucket_size = config.allgather_sequential and 1 or config.prefetch_bucket_size
  return config
end

---@param options table those of `train`
---@param network Module
---@param is_reference? boolean for a model that isn't trained
---@return DeepSpeedConfig
return function(options, network, is_reference)
  local text, origin = source.read(options)
  if options.zero then
    sim.note(("For --zero, this ds_config is assumed: %s."):format(text))
  end
  local values = read(text, origin)
  local names_dtype = values[options.precision:sub(1, 4) .. ".enabled"] ~= nil
  match_options(values, origin, options)
  if is_reference then
    for_reference(values)
  end
  fill_sizes(values, origin, network)
  local config = with_defaults(values, origin)
  set_dtypes(config, values, origin)
  -- accelerate adds a missing bf16 or fp16 section, but only after the model has been loaded.
  config.init_dtype = names_dtype and config.dtype or dtypes.float32
  set_offload(config, values, origin)
  set_optimizer(config, values, origin)
  config.contiguous_gradients = config.contiguous_gradients
    or config.offload_optimizer and config.stage < 3
  config.accumulates, config.usable = options.accumulate > 1, options.capacity - options.outside
  return config
end

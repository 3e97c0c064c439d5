-- An accelerate config, and the flags of `accelerate launch`, which override its keys.
local classify = require("training.trainer.spelling.classify")
local Job = require("training.trainer.spelling.job")
local values = require("training.trainer.spelling.values")
local words = require("words")

local accelerate = {}

local DEFAULT_STAGE = 2
local SHARDING_BACKENDS = words.set("DEEPSPEED FSDP")
local BACKEND_OF_GROUP = { deepspeed_config = "DEEPSPEED", fsdp_config = "FSDP" }

local function backend_of(config)
  return config:is_on("use_deepspeed") and "DEEPSPEED"
    or config:is_on("use_fsdp") and "FSDP"
    or config:value("distributed_type")
end

local function offload_to(device)
  return values.mapping({ device = values.is_true(device) and device or "none" })
end

-- The ds_config that accelerate's DeepSpeedPlugin writes when it is given no file.
local function ds_config_of(config)
  local zero = values.mapping({ stage = config:value("zero_stage") or DEFAULT_STAGE })
  zero.offload_optimizer = offload_to(config:value("offload_optimizer_device"))
  zero.offload_param = offload_to(config:value("offload_param_device"))
  return values.mapping({
    train_batch_size = "auto",
    train_micro_batch_size_per_gpu = "auto",
    gradient_accumulation_steps = "auto",
    gradient_clipping = config:value("gradient_clipping") or "auto",
    bf16 = values.mapping({ enabled = "auto" }),
    fp16 = values.mapping({ enabled = "auto" }),
    zero_optimization = zero,
  })
end

local function use_deepspeed(config, setting)
  local file = config:value("deepspeed_config_file") and config.settings.deepspeed_config_file
  config:assign({ deepspeed = file and file.value or ds_config_of(config) }, file or setting)
  if config:value("zero3_init_flag") ~= nil and (file or config:value("zero_stage") == 3) then
    config:assign({ zero3_init = config:is_on("zero3_init_flag") }, config.settings.zero3_init_flag)
  end
end

local function use_fsdp(config, setting)
  local fsdp = values.mapping()
  for _, key in ipairs(config.keys) do
    if key:match("^fsdp_") then
      fsdp[key] = config:value(key)
    end
  end
  fsdp.dp_shard_size = config:value("parallelism_config_dp_shard_size")
  config:assign({ accelerate_fsdp_config = fsdp }, setting)
end

local function when_none(value)
  local text = values.to_text(value):lower()
  return (text == "no" or text == "false") and {} or nil
end

---@type Vocabulary
local VOCABULARY = {
  title = "accelerate",
  rules = {
    deepspeed_config_file = true,
    distributed_type = function(value)
      return (SHARDING_BACKENDS[value] or value == "MULTI_GPU") and {} or when_none(value)
    end,
    dynamo_backend = when_none,
    gradient_clipping = true,
    mixed_precision = function(value)
      return (value == "bf16" or value == "fp16") and {} or when_none(value)
    end,
    num_machines = true,
    num_processes = "world",
    offload_optimizer_device = true,
    offload_param_device = true,
    parallelism_config_dp_shard_size = true,
    use_deepspeed = true,
    use_fsdp = true,
    zero3_init_flag = true,
    zero_stage = true,
  },
  -- Trainer's own gradient_accumulation_steps counts over accelerate's. FSDP checks its own keys.
  harmless = [[compute_environment debug downcast_bf16 enable_cpu_affinity gpu_ids machine_rank
    main_process_ip main_process_port main_training_function rdzv_backend rdzv_conf same_network
    tpu_env tpu_use_cluster tpu_use_sudo multi_gpu module no_python quiet max_restarts
    monitor_interval num_cpu_threads_per_process role tee log_dir config_file fsdp_*
    gradient_accumulation_steps zero3_save_16bit_model deepspeed_multinode_launcher
    deepspeed_hostfile deepspeed_exclusion_filter deepspeed_inclusion_filter
    offload_optimizer_nvme_path offload_param_nvme_path dynamo_mode dynamo_use_* mpirun_* ipex
    use_parallelism_config parallelism_config_dp_replicate_size]],
  minor = "deepspeed_moe_layer_cls_names",
  major = [[use_cpu cpu use_megatron_lm megatron_lm_* fp8_* kt_config parallelism_config_tp_size=1
    parallelism_config_cp_size=1 parallelism_config_sp_size=1]],
}

local GROUPS = words.set([[deepspeed_config fsdp_config dynamo_config parallelism_config
  ipex_config mpirun_config megatron_lm_config]])

-- The keys of a group are those of the launcher's flags, so they are read alike.
local function add_flattened(config, setting)
  if not GROUPS[setting.key] or not values.is_mapping(setting.value) then
    return config:add(setting)
  end
  for _, key in ipairs(words.sorted_keys(setting.value)) do
    local name = setting.key == "fsdp_config" and not key:match("^fsdp_") and "fsdp_" .. key or key
    config:add({ key = name, value = setting.value[key], file = setting.file, line = setting.line })
  end
end

local function assign_nodes(config)
  local processes, machines = config:value("num_processes"), config:value("num_machines")
  local is_counted = math.type(processes) and math.type(machines) and machines > 1
  if is_counted and config:option("gpus_per_node") then
    config:assign({ gpus_per_node = processes // machines }, config.settings.num_machines)
  end
end

-- accelerate refuses such a file, which would otherwise pass for one of DDP.
local function report_missing_backend(job, settings)
  for _, setting in ipairs(settings) do
    local backend = BACKEND_OF_GROUP[setting.key]
    if backend and values.is_true(setting.value) then
      job:report("wrong", setting, "it needs the line distributed_type: " .. backend)
    end
  end
end

---@param job SpeltJob gets the options, the findings and `launcher_precision`
---@param settings Setting[] of the config, and then of the flags
function accelerate.apply(job, settings)
  local config = Job.new(job.set, job.launch)
  config.assignments, config.findings = job.assignments, job.findings
  for _, setting in ipairs(settings) do
    add_flattened(config, setting)
  end
  for _, key in ipairs(config.keys) do
    classify.setting(config, VOCABULARY, config.settings[key])
  end
  assign_nodes(config)
  local backend, given = backend_of(config), config.settings
  if backend == "DEEPSPEED" then
    use_deepspeed(config, given.use_deepspeed or given.distributed_type)
  elseif backend == "FSDP" then
    use_fsdp(config, given.use_fsdp or given.distributed_type)
  elseif backend == nil then
    report_missing_backend(job, settings)
  end
  job.launcher_precision = config:value("mixed_precision")
end

return accelerate

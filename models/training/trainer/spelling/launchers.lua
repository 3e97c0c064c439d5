-- What a job's launcher says of it: the number of GPUs, the allocator's settings, and
-- accelerate's config.
local accelerate = require("training.trainer.spelling.accelerate")
local classify = require("training.trainer.spelling.classify")
local Document = require("training.trainer.spelling.document")
local flags = require("training.trainer.spelling.flags")
local host = require("host")
local Job = require("training.trainer.spelling.job")
local values = require("training.trainer.spelling.values")
local words = require("words")

local launchers = {}

local ALLOCATOR_VARIABLES = { "PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF" }
local UNMODELLED_VARIABLES = words.set([[USE_V1 USE_MCA USE_KT USE_MEGATRON_BRIDGE
  PYTORCH_NO_CUDA_MEMORY_CACHING ACCELERATE_USE_FSDP ACCELERATE_USE_DEEPSPEED
  ACCELERATE_MIXED_PRECISION ACCELERATE_DYNAMO_BACKEND]])
local EACH_NODE = words.set("nproc_per_node nproc num_gpus NPROC_PER_NODE")
local NODES = words.set("nnodes num_nodes NNODES")

-- Those of torchrun and of deepspeed. `assign_world` reads the ones with a rule.
---@type Vocabulary
local LAUNCHER_FLAGS = {
  title = "the launcher",
  rules = words.set("nproc_per_node nproc num_gpus nnodes num_nodes include"),
  harmless = [[standalone module no_python run_path use_env node_rank master_addr master_port
    local_addr rdzv_* max_restarts monitor_interval start_method role log_dir redirects tee
    local_ranks_filter launcher launcher_args ssh_port no_ssh no_ssh_check no_local_rank
    force_multi save_pid bind_cores_to_rank bind_core_list enable_each_rank_log]],
  minor = "hostfile exclude",
  major = "",
}

-- The configs that `trl --accelerate_config` knows by name, as far as they affect memory.
local function trl_deepspeed(stage)
  return { distributed_type = "DEEPSPEED", zero_stage = stage, zero3_init_flag = stage == 3 }
end
local function trl_fsdp(keys)
  keys.distributed_type, keys.fsdp_auto_wrap_policy = "FSDP", "TRANSFORMER_BASED_WRAP"
  keys.fsdp_cpu_ram_efficient_loading = true
  return keys
end
local TRL_CONFIGS = {
  single_gpu = { num_processes = 1 },
  multi_gpu = {},
  zero1 = trl_deepspeed(1),
  zero2 = trl_deepspeed(2),
  zero3 = trl_deepspeed(3),
  fsdp1 = trl_fsdp({
    fsdp_version = 1,
    fsdp_backward_prefetch = "BACKWARD_PRE",
    fsdp_forward_prefetch = true,
    fsdp_reshard_after_forward = "FULL_SHARD",
    fsdp_sync_module_states = true,
    fsdp_use_orig_params = true,
  }),
  fsdp2 = trl_fsdp({ fsdp_version = 2, fsdp_reshard_after_forward = true }),
}
local TRL_PROCESSES = 8

local function like(setting, key, value)
  return { key = key, value = value, file = setting.file, line = setting.line }
end

local function trl_config(job, setting)
  local named = TRL_CONFIGS[setting.value]
  if not named or host.kind(setting.value) then
    local path = Job.find_path(values.to_text(setting.value), setting.file)
    return Document.read(path):settings("pyyaml")
  end
  local settings = { like(setting, "num_processes", TRL_PROCESSES) }
  for _, key in ipairs(words.sorted_keys(named)) do
    settings[#settings + 1] = like(setting, key, named[key])
  end
  local note = "Assumes that %s is TRL 1.20's built-in accelerate config of that name."
  job.notes[#job.notes + 1] = note:format(setting.value)
  return settings
end

local function launcher_settings(launch)
  local settings = {}
  for i, token in ipairs(launch.launcher_flags) do
    settings[i] = { key = token.key, value = flags.value(token), token = token }
  end
  return settings
end

local function append(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

local function apply_accelerate(job, config)
  local settings = config and config:settings("pyyaml") or {}
  if job.dialect.name == "trl" and job:value("accelerate_config") then
    append(settings, trl_config(job, job.settings.accelerate_config))
  end
  for _, key in ipairs({ "num_processes", "num_machines" }) do
    settings[#settings + 1] = job.dialect.rules[key] and job.settings[key] or nil
  end
  if job.launch.launcher == "accelerate" then
    append(settings, launcher_settings(job.launch))
  end
  accelerate.apply(job, settings)
end

local function variables_of(job)
  local settings, env = {}, job.dialect.rules.env and job:value("env")
  for _, name in ipairs(words.sorted_keys(job.launch.variables)) do
    settings[#settings + 1] = { key = name, value = job.launch.variables[name] }
  end
  for _, name in ipairs(values.is_mapping(env) and words.sorted_keys(env) or {}) do
    settings[#settings + 1] = like(job.settings.env, name, values.to_text(env[name]))
  end
  return settings
end

-- As in 0,1,2, or in deepspeed's localhost:0,1@other:0,1.
local function count_devices(list)
  return select(2, values.to_text(list):gsub("[^@:]*:", ""):gsub("[^,@]+", ""))
end

local function count_of(setting)
  return setting and math.tointeger(tonumber(values.to_text(setting.value)))
end

local function assign_world(job, settings)
  local each, nodes, devices
  for _, setting in ipairs(settings) do
    each = EACH_NODE[setting.key] and setting or each
    nodes = NODES[setting.key] and setting or nodes
    if setting.key == "CUDA_VISIBLE_DEVICES" or setting.key == "include" then
      devices = setting
    end
  end
  local on_each = count_of(each) or devices and count_devices(devices.value)
  local starts_ranks = job.launch.launcher or job.launch.framework or job.file
  if job.launch.launcher == "torchrun" and not each then
    on_each, each = 1, nodes or { key = "torchrun", value = true }
  end
  if each and not on_each or nodes and not count_of(nodes) then
    job:assign({ world = "unknown" }, not on_each and each or nodes)
  elseif on_each and on_each > 1 and not starts_ranks then
    job:report("major", devices, "without a launcher, Trainer uses DataParallel")
  elseif on_each and not job.assignments.world then
    job:assign({ world = on_each * (count_of(nodes) or 1) }, each or devices)
    job:assign({ gpus_per_node = nodes and job:option("gpus_per_node") and on_each or nil }, nodes)
  end
end

---@param job SpeltJob
---@param config? Document accelerate's
function launchers.apply(job, config)
  apply_accelerate(job, config)
  local settings = variables_of(job)
  for _, name in ipairs(ALLOCATOR_VARIABLES) do
    for _, setting in ipairs(settings) do
      job:assign({ alloc_conf = setting.key == name and setting.value or nil }, setting)
    end
  end
  for _, setting in ipairs(settings) do
    if UNMODELLED_VARIABLES[setting.key] and flags.truth(setting.value) ~= false then
      job:report("major", setting)
    end
  end
  local of_launcher = job.launch.launcher ~= "accelerate" and launcher_settings(job.launch) or {}
  for _, setting in ipairs(of_launcher) do
    classify.setting(job, LAUNCHER_FLAGS, setting)
  end
  assign_world(job, append(settings, of_launcher))
end

return launchers

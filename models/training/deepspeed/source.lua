-- Finds a job's ds_config: a file, JSON on the command line, or what --zero stands for.
local fail = require("fail")
local host = require("host")

local source = {}

local SHORT_SPELLING = '{"train_micro_batch_size_per_gpu": "auto", '
  .. '"gradient_accumulation_steps": "auto", "gradient_clipping": "auto", '
  .. '"bf16": {"enabled": "auto"}, "fp16": {"enabled": "auto"}, '
  .. '"zero_optimization": {"stage": %d, "overlap_comm": false, "reduce_bucket_size": "auto"%s}}'
local STAGE_3 = ', "stage3_prefetch_bucket_size": "auto", '
  .. '"stage3_param_persistence_threshold": "auto"'
local OFFLOADS = { none = "", optimizer = ', "offload_optimizer": {"device": "cpu"}' }
OFFLOADS.all = OFFLOADS.optimizer .. ', "offload_param": {"device": "cpu"}'

local function spelt_out(stage, offload)
  if offload == "all" and stage < 3 then
    fail("--offload all needs --zero 3, since only that stage partitions the parameters")
  elseif offload == "optimizer" and stage == 0 then
    fail("--offload optimizer needs --zero 1, 2 or 3")
  end
  return SHORT_SPELLING:format(stage, (stage == 3 and STAGE_3 or "") .. OFFLOADS[offload])
end

---@param options table those of `train` or of `trainer`
---@return string? json nil for a job without DeepSpeed
---@return string? origin what errors call it
function source.read(options)
  local given, offload = options.deepspeed, options.offload or "none"
  if given and options.zero then
    fail("--zero stands for a ds_config, so it can't go with --deepspeed")
  elseif offload ~= "none" and not options.zero then
    fail("--offload goes with --zero; in a ds_config, set offload_optimizer or offload_param")
  elseif options.zero then
    return spelt_out(options.zero, offload), "--zero"
  elseif not given or given:match("^%s*{") then
    return given, "--deepspeed"
  end
  local text, fault = host.read(given)
  return text or fail("--deepspeed: %s", fault), given
end

return source

-- The variants of the remedies that add a method to the job: a fused loss, sharding, offloading,
-- and adapters on smaller weights.
local host = require("host")
local variants = require("commands.advise.variants")

local methods = {}

local LORA_RANK = 16
local LORA_PYTHON = ('get_peft_model(model, LoraConfig(r=%d, target_modules="all-linear"))'):format(
  LORA_RANK
)
local LOSS_OPS = { "softmax", "nll", "cross_entropy", "^to", "logits" }

local function is_of_logits(site)
  if site.module:find("lm_head$") then
    return true
  end
  for _, pattern in ipairs(site.module == "" and LOSS_OPS or {}) do
    if site.op:lower():find(pattern) then
      return true
    end
  end
  return false
end

--- Whether the request that failed, or the largest tensor at that moment, is a copy of the logits.
---@param job FailedJob
---@return boolean
function methods.logits_failed(job)
  local failure = job.failure
  return failure.request ~= nil and (is_of_logits(failure.request) or is_of_logits(failure.largest))
end

---@param job FailedJob
---@return Variant[]|false
function methods.fused_loss(job)
  local options = job.options
  local is_plain = not options.liger and (options.loss or "plain") == "plain"
  return is_plain
    and require("training.methods.fused").has_liger(job.model_type)
    and {
      {
        title = "Liger's fused loss",
        options = { liger = true },
        arguments = { use_liger_kernel = true },
        trainer = "use_liger_kernel=True",
      },
    }
end

local function has_deepspeed(options)
  return options.deepspeed or options.zero
end

local function has_fsdp(options)
  return options.fsdp or options.fsdp_config or options.fsdp_settings
end

---@param options table<string, any>
---@return any truth
function methods.is_sharded(options)
  return has_deepspeed(options) or has_fsdp(options)
end

---@param job FailedJob
---@return Variant?
function methods.fsdp(job)
  local variant = { title = "Shard parameters, gradients and optimizer state (FSDP)" }
  if job.is_trainer then
    variant.arguments = { fsdp = "full_shard auto_wrap" }
  else
    variant.options = { fsdp = true }
    variant.python = "fully_shard(layer)  # for each layer and then the model, in place of DDP"
  end
  return (job.is_trainer or job.release.offers_fully_shard) and variant or nil
end

---@param job FailedJob
---@return Variant[]?
function methods.sharding(job)
  if not variants.is_parallel(job.options) or methods.is_sharded(job.options) then
    return nil
  end
  local list = {}
  if job.release.offers_zero_redundancy and job.options.shard ~= "gradients" then
    list[#list + 1] = {
      title = "Shard the optimizer's state",
      options = { shard = "optimizer" },
      python = "ZeroRedundancyOptimizer(model.parameters(), optimizer_class=..., lr=...)",
    }
  end
  list[#list + 1] = methods.fsdp(job)
  if not methods.fsdp(job) and job.release.trainer_offers_sharded_ddp then
    list[#list + 1] = {
      title = "Shard the optimizer's state and the gradients (fairscale)",
      options = { shard = "gradients" },
      trainer = 'sharded_ddp="simple"',
    }
  end
  return list
end

local OFFLOADS = {
  none = { keys = {} },
  optimizer = {
    keys = { "offload_optimizer" },
    title = ", with the optimizer offloaded to the CPU",
  },
  all = {
    keys = { "offload_optimizer", "offload_param" },
    title = ", with the optimizer and the weights offloaded to the CPU",
  },
}

local function own_zero_settings(options)
  local text = require("training.deepspeed.source").read(options)
  local config = text and host.decode(text)
  local zero = type(config) == "table" and config.zero_optimization
  return type(zero) == "table" and zero or {}, text
end

-- The job's own ds_config keeps all its other keys.
local function changed_ds_config(text, stage, offload)
  local values = require("training.trainer.spelling.values")
  local flags = require("training.trainer.spelling.flags")
  local config = flags.value({ key = "deepspeed", texts = { text } })
  local zero, changes = config.zero_optimization, { ('"stage": %d'):format(stage) }
  zero = values.is_mapping(zero) and zero or values.mapping({})
  config.zero_optimization, zero.stage = zero, stage
  for _, key in ipairs(OFFLOADS[offload].keys) do
    zero[key] = values.mapping({ device = "cpu" })
    changes[#changes + 1] = ('"%s": {"device": "cpu"}'):format(key)
  end
  return values.to_json(config), table.concat(changes, ", ")
end

--- ZeRO at a stage, or nil if the job has that much of it already.
---@param job FailedJob
---@param stage integer
---@param offload "none"|"optimizer"|"all"
---@return Variant?
function methods.zero(job, stage, offload)
  local options, keys = job.options, OFFLOADS[offload].keys
  local own, text = own_zero_settings(options)
  local last = keys[1] and own[keys[#keys]]
  local offloads = not keys[1] or type(last) == "table" and last.device == "cpu"
  local own_stage = math.type(own.stage) and own.stage or 0
  if has_fsdp(options) or stage < own_stage or stage == own_stage and offloads then
    return nil
  end
  local variant = { title = ("DeepSpeed ZeRO-%d%s"):format(stage, OFFLOADS[offload].title or "") }
  if options.deepspeed then
    local json, changes = changed_ds_config(text, stage, offload)
    variant.options, variant.in_ds_config = { deepspeed = json }, changes
    return variant
  end
  variant.options = { zero = stage, offload = keys[1] and offload or options.offload }
  local json = require("training.deepspeed.source").read(variant.options)
  variant.trainer = ("deepspeed=%s"):format(json:gsub("false", "False"))
  variant.arguments = not options.zero and { deepspeed = json } or nil
  return variant
end

local function zero_variants(job, settings)
  local list = {}
  for _, setting in ipairs(settings) do
    list[#list + 1] = methods.zero(job, table.unpack(setting))
  end
  return list
end

---@param job FailedJob
---@return Variant[]|false|nil
function methods.zero_stages(job)
  return variants.is_parallel(job.options)
    and zero_variants(job, { { 1, "none" }, { 2, "none" }, { 3, "none" } })
end

---@param job FailedJob
---@return Variant[]
function methods.offloading(job)
  return zero_variants(job, { { 2, "optimizer" }, { 3, "optimizer" }, { 3, "all" } })
end

--- float16 weights can only be frozen ones, since GradScaler can't unscale their gradients.
---@param job FailedJob
---@return Variant[]|false
function methods.half_weights(job)
  local options, has_bf16 = job.options, variants.has_bf16(job)
  local is_wide = (options.dtype or "float32") == "float32" and options.precision ~= "bf16-true"
  local dtype = has_bf16 and "bfloat16" or "float16"
  local variant = {
    title = ("16-bit weights (%s)"):format(dtype),
    options = { dtype = dtype },
    arguments = { dtype = dtype },
    python = ("from_pretrained(..., torch_dtype=torch.%s)"):format(dtype),
  }
  variant.script = variant.python
  if has_bf16 and options.precision == "fp16" then
    variant.options.precision, variant.trainer = "bf16", "bf16=True, fp16=False"
    variant.arguments.bf16, variant.arguments.fp16 = true, false
  end
  return is_wide and not options.quantize and (has_bf16 or (options.lora or 0) > 0) and { variant }
end

local function with_lora(variant)
  variant.options.lora, variant.options.lora_targets = LORA_RANK, "all-linear"
  local arguments = variant.arguments
  arguments.use_peft, arguments.lora_r = true, LORA_RANK
  arguments.lora_target_modules = "all-linear"
  variant.python = (variant.python and variant.python .. "\n" or "") .. LORA_PYTHON
  variant.script = variant.python
  return variant
end

---@param job FailedJob
---@return Variant[]|false
function methods.lora(job)
  local variant = { title = "LoRA of rank " .. LORA_RANK, options = {}, arguments = {} }
  return job.options.lora == 0 and { with_lora(variant) }
end

---@param job FailedJob
---@return Variant[]|false
function methods.four_bits(job)
  local dtype = variants.has_bf16(job) and "bfloat16" or "float16"
  local python = "from_pretrained(..., torch_dtype=torch.%s, quantization_config="
    .. 'BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", '
    .. "bnb_4bit_compute_dtype=torch.%s))"
  local variant = {
    title = "4-bit weights (QLoRA)",
    options = { quantize = "nf4", dtype = dtype },
    arguments = { load_in_4bit = true, dtype = dtype },
    python = python:format(dtype, dtype),
  }
  variant.script = variant.python
  if job.options.quantize == "int8" then
    variant.arguments.load_in_8bit = false
  end
  local has_four = job.options.quantize and job.options.quantize ~= "int8"
  return not has_four and { job.options.lora == 0 and with_lora(variant) or variant }
end

return methods

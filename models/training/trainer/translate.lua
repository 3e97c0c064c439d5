-- From the arguments of `trainer` to the options of `train`, with Trainer's defaults in the
-- selected release.
local device = require("device")
local fail = require("fail")
local frameworks = require("training.trainer.frameworks")
local host = require("host")
local methods = require("training.methods")
local optimizers = require("training.optimizers")
local release = require("release")
local sim = require("sim")
local words = require("words")

local translate = { DEFAULT_LENGTH = 512 }

local DEFAULT_GENERATED_LENGTH = 20
local ATTENTIONS = { eager = "eager", sdpa = "sdpa", flash_attention_2 = "flash" }
local HEADS = {
  ["causal-lm"] = "ForCausalLM",
  ["masked-lm"] = "ForMaskedLM",
  ["sequence-classification"] = "ForSequenceClassification",
  ["token-classification"] = "ForTokenClassification",
}
local SAME_NAMES = [[transformers config model_revision num_labels freeze world lengths
  lengths_column target_column examples target_seq max_length max_target_length skipped_steps
  eval_lengths eval_examples]]
--- The argument behind each option of `train` that only has another name.
translate.OTHER_NAMES = {
  model = "model_name_or_path",
  batch = "per_device_train_batch_size",
  eval_batch = "per_device_eval_batch_size",
  accumulate = "gradient_accumulation_steps",
  pad_to = "pad_to_multiple_of",
  drop_last = "dataloader_drop_last",
  label_smoothing = "label_smoothing_factor",
  checkpointing = "gradient_checkpointing",
  bucket_cap_mb = "ddp_bucket_cap_mb",
  broadcast_buffers = "ddp_broadcast_buffers",
  beams = "generation_num_beams",
}

local function defaults_of_train()
  local set = require("options").new()
  set:declare(require("training.options"))
  return (set:parse({}))
end

--- The model and the data, which don't depend on the release.
---@param arguments table
---@return table options
function translate.model_and_data(arguments)
  local options = defaults_of_train()
  for _, option in ipairs(device.options) do
    local name = option[1]:gsub("-", "_")
    options[name] = arguments[name]
  end
  for name in SAME_NAMES:gmatch("%S+") do
    options[name] = arguments[name]
  end
  for name, argument in pairs(translate.OTHER_NAMES) do
    options[name] = arguments[argument]
  end
  if arguments.seq and arguments.lengths then
    fail("--seq and --lengths both give the lengths, so give only one of them")
  end
  options.seq = arguments.seq or tostring(arguments.max_length or translate.DEFAULT_LENGTH)
  options.padding = arguments.pad_to_max_length and "max" or "longest"
  options.sampler = arguments.group_by_length and "group_by_length"
    or arguments.train_sampling_strategy
  options.mask, options.head = true, HEADS[arguments.task]
  options.attention = ATTENTIONS[arguments.attn_implementation]
  return options
end

---@param arguments table
---@return string? reason why the job's network isn't modelled
function translate.why_no_network(arguments)
  return require("networks").why_not_modelled({
    model = arguments.model_name_or_path,
    model_revision = arguments.model_revision,
    config = arguments.config,
    head = HEADS[arguments.task],
  })
end

local function is_reentrant(text)
  if not text then
    return release.trainer_checkpoints_reentrantly
  end
  local kwargs = host.decode(text)
  if type(kwargs) ~= "table" or type(kwargs.use_reentrant or false) ~= "boolean" then
    fail('--gradient_checkpointing_kwargs must be JSON, as in {"use_reentrant": false}')
  end
  for _, key in ipairs(words.sorted_keys(kwargs)) do
    if key ~= "use_reentrant" and key ~= "preserve_rng_state" and key ~= "determinism_check" then
      fail("--gradient_checkpointing_kwargs: '%s' changes memory and isn't modelled", key)
    end
  end
  return kwargs.use_reentrant ~= false
end

local function precision_of(arguments)
  if arguments.bf16 and arguments.fp16 then
    fail("--bf16 and --fp16 can't both be on")
  elseif arguments.bf16 and device.gpu.capability < 80 then
    sim.note(
      ("The %s has no bfloat16 kernels, so training in bf16 may fail on it."):format(
        device.gpu.name
      )
    )
  end
  return arguments.bf16 and "bf16" or arguments.fp16 and "fp16" or "fp32"
end

local function optimizer_of(arguments)
  local is_fused = release.trainer_fuses_adamw and release.fused_adamw_is_stable
  local optim = arguments.optim or is_fused and "adamw_torch_fused" or "adamw_torch"
  if optim == "adamw_hf" and not release.has_own_adamw then
    fail("transformers %s has no adamw_hf; set --optim to adamw_torch", release.transformers)
  end
  return optimizers.from_trainer(optim)
end

local function add_evaluation(arguments, options)
  local keeps_predictions = arguments.compute_metrics ~= "none" or arguments.predict_with_generate
  options.predictions = keeps_predictions
    and not arguments.prediction_loss_only
    and arguments.compute_metrics
  if arguments.predict_with_generate and options.predictions then
    -- The length includes the decoder's start token.
    options.generate = (arguments.generation_max_length or DEFAULT_GENERATED_LENGTH) - 1
  end
end

---@param arguments table
---@return table options
function translate.all(arguments)
  local options = translate.model_and_data(arguments)
  options.is_trainer, options.zero_grad = true, "none"
  options.precision, options.optimizer = precision_of(arguments), optimizer_of(arguments)
  options.clip = arguments.max_grad_norm > 0 or release.trainer_always_measures_gradients
  options.reentrant = is_reentrant(arguments.gradient_checkpointing_kwargs)
  options.dtype = arguments.dtype or release.loads_saved_dtype and "auto" or "float32"
  options.use_cache, options.neftune = arguments.use_cache, arguments.neftune_noise_alpha ~= nil
  add_evaluation(arguments, options)
  methods.call("translate", arguments, options)
  options.framework = arguments.framework
  frameworks.call(arguments.framework, "translate", arguments, options)
  options.find_unused = arguments.ddp_find_unused_parameters
  if options.find_unused == nil then
    options.find_unused = options.lora > 0 or not options.checkpointing
  end
  return options
end

return translate

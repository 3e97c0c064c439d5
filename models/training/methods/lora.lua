-- The options of LoRA. training/lora/ adds the adapters.
local fail = require("fail")

---@type Method
local lora = {}

local DTYPES = { "float32", "bfloat16", "float16" }

lora.train = {
  { "lora", "train only LoRA adapters of this rank", default = 0, least = 0 },
  {
    "lora-targets",
    "the layers that get adapters, or all-linear; a model that lacks the default ones gets peft's "
      .. "default",
    default = "q_proj,v_proj",
    value = "NAME,...",
  },
  { "lora-dropout", "dropout before each adapter", default = 0.0, most = 1 },
  {
    "lora-save",
    "peft's modules_to_save: modules that are trained in full, as a copy",
    kind = "text",
    value = "NAME,...",
  },
  { "lora-dtype", "the adapters' dtype", choices = DTYPES, default = "float32" },
  { "dora", "use DoRA, which also trains the magnitude of each weight's rows", default = false },
}

lora.trainer = {
  { "use-peft", "train only LoRA adapters", default = false },
  { "lora-r", "the adapters' rank", default = 16 },
  { "lora-dropout", "dropout before each adapter", default = 0.05, most = 1 },
  {
    "lora-target-modules",
    "the layers that get adapters, or all-linear (default: peft's for the model)",
    kind = "text",
    value = "NAME...",
  },
  {
    "lora-modules-to-save",
    "peft's modules_to_save: modules that are trained in full, as a copy",
    kind = "text",
    value = "NAME...",
  },
  { "lora-dtype", "the adapters' dtype", choices = DTYPES, default = "float32" },
  {
    "use-dora",
    "use DoRA, which also trains the magnitude of each weight's rows",
    default = false,
  },
}

function lora.translate(arguments, options)
  options.lora = arguments.use_peft and arguments.lora_r or 0
  options.lora_dropout, options.lora_dtype = arguments.lora_dropout, arguments.lora_dtype
  options.lora_targets = arguments.lora_target_modules or options.lora_targets
  options.has_lora_targets = arguments.lora_target_modules ~= nil
  options.lora_save = arguments.use_peft and arguments.lora_modules_to_save or nil
  options.dora = arguments.use_peft and arguments.use_dora
end

function lora.adapt(job)
  local options = job.options
  if options.lora > 0 then
    require("training.lora")(job.network, options, not options.has_lora_targets and job.model_type)
  elseif options.dora or options.lora_save then
    fail("--%s needs --lora, the adapters' rank", options.dora and "dora" or "lora-save")
  end
end

return lora

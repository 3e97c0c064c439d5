-- The options of bitsandbytes' 4-bit and 8-bit weights. training/quantization/ loads them.
local fail = require("fail")
local release = require("release")
local sim = require("sim")

---@type Method
local quantization = {}

local DTYPES = { "float32", "bfloat16", "float16" }
local STORAGES = { "uint8", "bfloat16", "float16", "float32" }
local COMPUTES = "the dtype in which 4-bit layers multiply"
local PACKS = "the dtype in which 4-bit weights are packed"
local SKIPS = "the layers that aren't quantized (default: lm_head)"
local UPCASTS =
  "cast the weights of the norm layers to fp32, which makes the hidden states fp32 too"
local PREPARES = "freeze the model, and cast what isn't quantized to fp32, as peft's "
  .. "prepare_model_for_kbit_training does"

quantization.train = {
  { "quantize", "load the linear layers with bitsandbytes", choices = { "nf4", "fp4", "int8" } },
  { "double-quant", "quantize the scales of 4-bit weights too", default = false },
  { "compute-dtype", COMPUTES .. " (default: the dtype of the weights)", choices = DTYPES },
  { "quant-storage", PACKS, choices = STORAGES, default = "uint8" },
  { "quant-skip", SKIPS, kind = "text", value = "NAME,..." },
  { "prepare-kbit", PREPARES, default = false },
  { "upcast-norms", UPCASTS, default = false },
}

quantization.trainer = {
  { "load-in-4bit", "load the linear layers in 4 bits, with bitsandbytes", default = false },
  { "load-in-8bit", "load the linear layers in 8 bits, with bitsandbytes", default = false },
  { "bnb-4bit-quant-type", "the 4-bit format", choices = { "nf4", "fp4" }, default = "nf4" },
  { "use-bnb-nested-quant", "quantize the scales of 4-bit weights too", default = false },
  { "bnb-4bit-compute-dtype", COMPUTES .. " (default: --dtype, or float32)", choices = DTYPES },
  { "bnb-4bit-quant-storage", PACKS, choices = STORAGES, default = "uint8" },
  { "llm-int8-skip-modules", SKIPS, kind = "text", value = "NAME..." },
  { "prepare-model-for-kbit-training", PREPARES, default = false },
  { "upcast-layernorm", UPCASTS, default = false },
}

function quantization.translate(arguments, options)
  if arguments.load_in_4bit and arguments.load_in_8bit then
    fail("--load_in_4bit and --load_in_8bit can't both be on")
  end
  options.quantize = arguments.load_in_4bit and arguments.bnb_4bit_quant_type
    or arguments.load_in_8bit and "int8"
    or nil
  options.double_quant = arguments.use_bnb_nested_quant
  options.compute_dtype = arguments.bnb_4bit_compute_dtype
    or arguments.dtype ~= "auto" and arguments.dtype
    or "float32"
  options.quant_storage = arguments.bnb_4bit_quant_storage
  options.quant_skip = arguments.llm_int8_skip_modules
  options.prepare_kbit = arguments.prepare_model_for_kbit_training
  options.upcast_norms = arguments.upcast_layernorm
  if options.quantize and not arguments.dtype and not release.loads_saved_dtype then
    options.dtype = "float16"
  end
end

local function check(options)
  if options.lora == 0 then
    local what = options.quantize and "quantized weights"
      or "weights that are prepared for k-bit training"
    fail("%s are frozen, so the job needs LoRA adapters; --lora adds them", what)
  elseif options.precision:match("^apex") or options.data_parallel then
    fail("quantized weights aren't modelled with apex or DataParallel")
  elseif options.quantize and options.fsdp and not options.fsdp_config then
    fail("--quantize can't go with --fsdp; for 4-bit weights, set FSDP up with --fsdp-config")
  end
end

local function load(job)
  local torch, options, config = require("torch"), job.options, job.network.config
  local dtype = job.dtype or torch.float32
  local stored = type(config) == "table" and require("sim.dtypes")[config.dtype or false]
  require("training.quantization").load(job.network, {
    bits = options.quantize == "int8" and 8 or 4,
    double = options.double_quant,
    dtype = dtype,
    stored_dtype = stored or dtype,
    compute_dtype = options.compute_dtype and torch[options.compute_dtype] or dtype,
    storage = torch[options.quant_storage],
    skip = options.quant_skip,
    capacity = options.capacity,
    outside = options.outside,
    stays_on_host = job.keeps_weights_on_host,
  })
end

function quantization.adapt(job)
  local options = job.options
  if options.quantize or options.prepare_kbit then
    check(options)
  end
  if options.quantize then
    load(job)
  end
  if options.prepare_kbit then
    require("training.quantization").prepare_for_training(job.network)
  end
  if options.upcast_norms then
    require("training.quantization").upcast_norms(job.network)
  end
  if options.quantize and options.prepare_kbit and not options.checkpointing then
    sim.note(
      "Assumes no gradient checkpointing. prepare_model_for_kbit_training turns it on, unless it "
        .. "gets use_gradient_checkpointing=False."
    )
  end
end

return quantization

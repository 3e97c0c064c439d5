-- LLaMA-Factory 0.9. It loads the checkpoint's dtype, and then casts what is trained to fp32.
local loading = require("training.loading")
local networks = require("networks")
local on_gpu = require("training.trainer.frameworks.loading")
local sim = require("sim")
local torch = require("torch")

---@type Framework
local llamafactory = {}

function llamafactory.defaults(arguments)
  return {
    alloc_conf = arguments.world > 1 and "expandable_segments:True" or nil,
    ddp_find_unused_parameters = not arguments.use_peft and nil,
    dpo_loss = "llamafactory",
    dtype = "auto",
    gradient_checkpointing = true,
    gradient_checkpointing_kwargs = '{"use_reentrant": true}',
    lora_dropout = 0,
    lora_r = 8,
    lora_target_modules = "all-linear",
    max_length = 2048,
    pad_to_multiple_of = 8,
    task = "causal-lm",
    use_bnb_nested_quant = true,
    use_cache = false,
    use_peft = true,
  }
end

local function compute_dtype(arguments, model)
  if arguments.bf16 or arguments.pure_bf16 or arguments.fp16 then
    return arguments.fp16 and not arguments.pure_bf16 and "float16" or "bfloat16"
  end
  local saved = model.values.dtype or model.values.torch_dtype or "bfloat16"
  return saved == "bfloat16" and saved or "float16"
end

-- Of several, LLaMA-Factory takes the first.
local function translate_optimizer(arguments, options)
  for _, name in ipairs({ "galore", "apollo", "adam_mini", "muon" }) do
    if arguments["use_" .. name] then
      options.custom_optimizer = name
      if name == "galore" or name == "apollo" then
        options.projection_rank = arguments[name .. "_rank"]
        options.steps_in_backward = arguments[name .. "_layerwise"]
      end
      return
    end
  end
end

function llamafactory.translate(arguments, options)
  translate_optimizer(arguments, options)
  local model = networks.locate(options)
  options.keeps_half_weights = arguments.pure_bf16
  options.trained_layers = not arguments.use_peft and arguments.freeze_trainable_layers or nil
  options.weighted_loss = arguments.use_dft_loss and "dft" or arguments.use_eaft_loss and "eaft"
  if not arguments.bnb_4bit_compute_dtype then
    options.compute_dtype = compute_dtype(arguments, model)
    options.quant_storage = options.compute_dtype
  end
  if model.model_type == "gemma2" and not options.attention then
    options.attention = "eager"
    sim.note(
      "Assumes that flash-attn isn't installed, so LLaMA-Factory runs Gemma 2 with eager attention."
    )
  end
end

local function is_for_images(name)
  return name:find("vision_tower", 1, true) or name:find("multi_modal_projector", 1, true)
end

function llamafactory.load(job)
  local sees_images = job.model_type == "gemma3"
  on_gpu.load(job, false)
  on_gpu.name_linear_layers(job, sees_images and is_for_images or nil)
  if sees_images then
    sim.note("LLaMA-Factory adds a blank image to a batch without any, which isn't modelled.")
    for _, parameter in ipairs(job.network:parameters()) do
      parameter:requires_grad_(not is_for_images(parameter.name))
    end
  end
end

-- LLaMA-Factory's checkpoint makes the input of a trained layer require grad.
local function require_grad_of_input(layer)
  local class = getmetatable(layer)
  local subclass = torch.nn.module(class)
  function subclass.__call(_, x, ...)
    return class.__call(layer, layer.training and x:requires_grad_() or x, ...)
  end
  setmetatable(layer, subclass)
end

local function train_last_layers(job, count)
  local layers = {}
  for _, entry in ipairs(job.network:named_modules()) do
    layers[#layers + 1] = entry.module.is_layer and entry.module or nil
  end
  local first = math.max(#layers - count + 1, 1)
  job.network:requires_grad_(false)
  for i = first, #layers do
    layers[i]:requires_grad_()
  end
  if job.options.checkpointing then
    require_grad_of_input(layers[first])
  end
end

local function cast_trained_weights(job)
  local options = job.options
  if options.keeps_half_weights or not options.quantize and on_gpu.has_zero_init(job) then
    return
  end
  loading.recast(job.network, function(parameter)
    return parameter.grad_fn and torch.float32 or nil
  end)
  if options.lora == 0 and options.dtype ~= "float32" then
    options.dtype = "float32"
    sim.note("LLaMA-Factory casts the trained weights to float32, unless pure_bf16 is on.")
  end
end

function llamafactory.finish(job)
  local options = job.options
  if options.trained_layers then
    train_last_layers(job, options.trained_layers)
  end
  cast_trained_weights(job)
  if options.weighted_loss and not options.dpo then
    job.compute_loss = require("training.trainer.frameworks.weighted_loss")
  end
end

return llamafactory

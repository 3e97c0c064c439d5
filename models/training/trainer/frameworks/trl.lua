-- TRL's SFTTrainer and DPOTrainer, as `trl sft` and `trl dpo` set them up. Release 1.20 gets its
-- loss and its metrics from a fused head. Release 0.24 makes the logits, and copies them.
local gpus = require("gpus")
local loading = require("training.loading")
local on_gpu = require("training.trainer.frameworks.loading")
local sim = require("sim")
local torch = require("torch")

local hold = torch.hold

---@type Framework
local trl = {}

local ENTROPY_ROWS = 128
local CUDNN_ATTENTION_MULTIPLE = 128

local function is_old(arguments)
  return arguments.trl == "0.24"
end

-- On these cards SDPA uses cuDNN, which plans anew for each length.
local function pads_for_cudnn(arguments)
  local generation = (gpus.find(arguments.gpu or "") or { capability = 0 }).capability // 10
  return (generation == 9 or generation == 10)
    and (arguments.attn_implementation or "sdpa") == "sdpa"
end

function trl.defaults(arguments, job)
  local is_quantized = arguments.load_in_4bit or arguments.load_in_8bit
  local defaults = { bf16 = not arguments.fp16, gradient_checkpointing = true, use_cache = false }
  defaults.logging_steps, defaults.max_length, defaults.task = 10, 1024, "causal-lm"
  if is_old(arguments) then
    -- None means off there. Later releases take it for their default.
    defaults.gradient_checkpointing = not job:is_null("gradient_checkpointing")
    defaults.dpo_loss, defaults.prepare_model_for_kbit_training = "logits", is_quantized
    return defaults
  end
  defaults.dtype, defaults.gradient_checkpointing_kwargs = "float32", '{"use_reentrant": false}'
  defaults.lora_dtype = is_quantized and arguments.bf16 and "bfloat16" or nil
  defaults.pad_to_multiple_of = pads_for_cudnn(arguments) and CUDNN_ATTENTION_MULTIPLE or nil
  return defaults
end

function trl.translate(arguments, options)
  if not arguments.trl then
    sim.note(
      "Assumes TRL 1.20, which computes the logits a chunk at a time; --trl 0.24 keeps them all "
        .. "at once."
    )
  end
  options.has_old_trl = is_old(arguments)
  if not options.has_old_trl and not arguments.dpo and options.label_smoothing == 0 then
    options.loss = "trl"
  end
end

function trl.load(job)
  local options = job.options
  if not options.has_old_trl and options.world == 1 and not options.deepspeed then
    on_gpu.load(job, true)
  end
end

local entropy_of = torch.frame(function(logits)
  local rows, log_probs = logits:reshape(-1, logits:size(-1)), nil
  local left = rows:size(0)
  while left > 0 do
    local earlier = log_probs
    log_probs = rows:slice(0, 0, math.min(left, ENTROPY_ROWS)):log_softmax(-1)
    torch.touch(earlier)
    torch.touch((log_probs:exp() * log_probs):sum(-1))
    left = left - ENTROPY_ROWS
  end
  hold(log_probs)
end)

local function measure_tokens(logits)
  entropy_of(logits)
  local shifted = logits:slice(1, 0, -1):contiguous()
  torch.touch(shifted:argmax(-1), shifted)
end

local function add_metrics(job)
  local compute = job.compute_loss or require("training.batch").outputs_of
  function job.compute_loss(...)
    local outputs = compute(...)
    torch.no_grad(measure_tokens, outputs.logits)
    return outputs
  end
end

-- After prepare_model_for_kbit_training, the embeddings and the head go back to 16 bits.
local function narrow_embeddings(network)
  loading.recast(network, function(_, name)
    local is_embedding = name:find("lm_head") or name:find("embed_tokens") or name:find("w[tp]e")
    return is_embedding and torch.bfloat16 or nil
  end)
end

function trl.finish(job)
  local options = job.options
  local has_4_bits = options.quantize and options.quantize ~= "int8"
  if options.has_old_trl and has_4_bits and options.precision == "bf16" then
    narrow_embeddings(job.network)
  end
  if options.has_old_trl and not options.liger and not options.dpo then
    add_metrics(job)
  end
end

return trl

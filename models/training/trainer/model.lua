-- What from_pretrained, Trainer and accelerate do to a network before it trains.
local fail = require("fail")
local layers = require("training.layers")
local networks = require("networks")
local release = require("release")
local sim = require("sim")
local torch = require("torch")

local model = {}

local function saved_dtype(network, options)
  local saved = network.config.dtype
  if not saved then
    return "float32"
  elseif saved ~= "float32" and saved ~= "float16" and saved ~= "bfloat16" then
    fail("%s: weights in %s aren't modelled; --dtype sets another dtype", options.model, saved)
  elseif saved ~= "float32" then
    sim.note(("The weights are %s, as in the checkpoint; --dtype changes that."):format(saved))
  end
  return saved
end

-- T5's decoder and Gemma 3's text model have configs that Trainer's setting doesn't reach.
local function keeps_cache(network, options, model_type)
  if options.use_cache ~= nil then
    return options.use_cache
  end
  local has_inner_config = model_type == "t5" or model_type == "gemma3"
  local is_turned_off = release.trainer_turns_cache_off and not has_inner_config
  return not is_turned_off and network.config.saved_use_cache ~= false
end

-- A model lists these in _keep_in_fp32_modules.
local function keep_sensitive_weights_wide(network)
  for _, parameter in ipairs(network:parameters()) do
    parameter.keeps_dtype = parameter.keeps_dtype or parameter.avoids_float16
  end
end

--- Builds the network, and settles the options that depend on its config.
---@param options table those of `train`
---@return Module network
---@return string model_type
function model.load(options)
  local network, model_type = networks.build(options)
  require("networks.parts.masks").recognize_ones() -- only now is transformers' release settled
  if options.dtype == "auto" then
    options.dtype = saved_dtype(network, options)
  end
  network.config.use_cache = keeps_cache(network, options, model_type)
  if options.dtype == "float16" then
    keep_sensitive_weights_wide(network)
  end
  options.counts_padding = network.task ~= "seq2seq"
  if options.generate and not network.encode then
    fail("--predict_with_generate is modelled only for a model with an encoder and a decoder")
  end
  return network, model_type
end

local function widened(value, upcast)
  return value and value.dtype.size == 2 and (upcast or value.float)(value) or value
end

local function outputs_in_fp32(outputs)
  local copies = setmetatable({}, { __index = outputs })
  local upcast = require("networks.parts.losses").upcast -- not before the release is settled
  copies.loss, copies.logits = widened(outputs.loss), widened(outputs.logits, upcast)
  local tuple = outputs.cache and outputs.cache.as_tuple and outputs.cache:as_tuple()
  if tuple then
    copies.cache = {}
    for i, cached in ipairs(tuple) do
      copies.cache[i] = widened(cached)
    end
  end
  copies.encoder_states = widened(outputs.encoder_states)
  copies.router_logits = outputs.router_logits and {}
  for i, of_layer in ipairs(outputs.router_logits or {}) do
    copies.router_logits[i] = widened(of_layer)
  end
  torch.touch(outputs.loss, outputs.logits, outputs.cache, outputs.encoder_states)
  torch.touch(outputs.router_logits)
  return copies
end

-- accelerate puts autocast around the network's own forward, inside any parallel wrapper.
local function autocast_forward(job)
  local network, forward = job.network, job.network.forward
  job.autocasts_in_model = true
  function network.forward(...)
    if not job.autocast then
      return forward(...)
    end
    -- The original forward's frame ends before its outputs are copied.
    return outputs_in_fp32(torch.autocast(job.autocast, torch.frame(forward), ...))
  end
end

-- NEFTune: a hook on the input embeddings adds uniform noise while training.
local function add_noise(embedded, embedding)
  torch.hold(embedded)
  return embedding.training and embedded + torch.zeros_like(embedded) or embedded
end

---@param job TrainingJob whose network is on the host
function model.prepare(job)
  local options = job.options
  local may_freeze_embeddings = options.freeze ~= "" and options.lora == 0
  if may_freeze_embeddings and options.checkpointing and release.checkpoints_need_input_grads then
    require("training.input_gradients")(job.network:named_modules())
  end
  if options.neftune then
    layers.hook_input_embedding(job.network:named_modules(), add_noise)
  end
  autocast_forward(job)
end

return model

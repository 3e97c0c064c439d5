-- Loads a network in 4 or 8 bits, as from_pretrained does with a BitsAndBytesConfig.
local fail = require("fail")
local layers = require("training.layers")
local loading = require("training.loading")
local sim = require("sim")
local torch = require("torch")

---@class QuantizationSettings
---@field bits 4|8
---@field double boolean whether the scales of 4-bit weights are quantized too
---@field dtype Dtype of the weights that aren't quantized
---@field stored_dtype Dtype of the checkpoint
---@field compute_dtype Dtype in which a 4-bit layer multiplies
---@field storage Dtype in which 4-bit weights are packed
---@field capacity integer of the card
---@field outside integer bytes of it that lie outside the allocator
---@field cached? integer bytes that the allocator holds unused, which the warm-up leaves out
---@field skip? string the layers that stay as they are, with commas; by default the head
---@field stays_on_host? boolean each weight goes back to the host once it is quantized

local quantization = {}

local NOTES = {
  [4] = "Assumes that bitsandbytes dequantizes a 4-bit weight for each matmul. With a few hundred "
    .. "tokens or fewer, version 0.50 may skip that in the forward pass.",
  [8] = "Assumes that the inputs of the 8-bit layers have no outlier features. Each one would add "
    .. "a copy of one column of the input and the weight.",
}

-- By default the head stays as it is: the vocabulary's, or whatever has the last parameter. A layer
-- that overflows in fp16 always does.
local function is_skipped(entry, settings, last_parameter)
  if entry.module.weight.avoids_float16 then
    return true
  elseif settings.skip then
    return layers.is_within(entry.name, settings.skip) or entry.module.weight.is_embedding
  end
  local module = entry.module
  return layers.is_head(entry.name) or last_parameter == (module.bias or module.weight)
end

local function quantized_layer(linear, class, settings)
  local inputs, outputs = layers.features(linear)
  local layer = class(inputs, outputs, settings)
  layer.weight.is_quantized, layer.weight.keeps_dtype = true, true
  layer.bias = linear.bias
  return layer:requires_grad_(false)
end

local function replace_layers(network, class, settings)
  local parameters, found = network:parameters(), false
  for _, entry in ipairs(network:named_modules()) do
    local module = entry.module
    if layers.is_linear(module) and not is_skipped(entry, settings, parameters[#parameters]) then
      layers.replace(network, entry.name, quantized_layer(module, class, settings))
      found = true
    end
  end
  if not found then
    fail("this model has no linear layer that bitsandbytes would quantize")
  end
end

local function note_fused_experts(network)
  for _, entry in ipairs(network:named_modules()) do
    if entry.module.fused_layers then
      return sim.note(
        "bitsandbytes doesn't quantize the experts, which this version of transformers keeps in "
          .. "one tensor."
      )
    end
  end
end

--- Replaces the linear layers, and puts the network on the GPU.
---@param network Module on the host
---@param settings QuantizationSettings
function quantization.load(network, settings)
  local class = require(("training.quantization.linear_%dbit"):format(settings.bits))
  replace_layers(network, class, settings)
  loading.recast(network, function(parameter)
    if parameter.avoids_float16 then
      return torch.float32
    end
    return not parameter.keeps_dtype and settings.dtype or nil
  end)
  sim.note(NOTES[settings.bits])
  note_fused_experts(network)
  require("training.quantization.from_pretrained")(network, settings)
end

--- peft's prepare_model_for_kbit_training, without its checkpointing: it freezes the network, and
--- casts whatever isn't quantized to fp32.
---@param network Module
function quantization.prepare_for_training(network)
  network:requires_grad_(false)
  loading.recast(network, function()
    return torch.float32
  end)
  sim.empty_cache()
end

--- Casts the norms' weights to fp32, as LLaMA-Factory can and as TRL used to.
---@param network Module
function quantization.upcast_norms(network)
  loading.recast(network, function(parameter, name)
    local is_norm = name:find("norm") or name:find("ln")
    return is_norm and parameter:dim() == 1 and torch.float32 or nil
  end)
end

return quantization

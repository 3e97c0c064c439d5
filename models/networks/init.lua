-- From --model and --config to a network on the host.
local fail = require("fail")
local host = require("host")
local presets = require("networks.presets")
local release = require("release")
local words = require("words")

---@class Architecture
---@field build fun(config: table): Module
---@field attentions string[] those it has, the default first
---@field defaults table<string, any> as in its config class

---@class Batch
---@field input_ids Tensor
---@field attention_mask? Tensor
---@field labels? Tensor
---@field decoder_input_ids? Tensor
---@field cache? Cache to go on from

---@class Outputs
---@field loss? Tensor
---@field logits Tensor
---@field cache? Cache
---@field encoder_states? Tensor

local networks = {}

local function find_preset(name)
  local names = {}
  for i, preset in ipairs(presets) do
    if preset[1] == name then
      return preset
    end
    names[i] = preset[1]
  end
  fail("--model %s: %s", name, words.suggest(name, names))
end

local function pick_attention(architecture, asked)
  for _, kind in ipairs(architecture.attentions) do
    if (kind == "eager" or release.has_sdpa) and (kind == asked or not asked) then
      return kind
    end
  end
  fail(
    "--attention %s: this network doesn't have it in transformers %s",
    asked,
    release.transformers
  )
end

---@param options table those of `train`
---@return Module
function networks.build(options)
  local preset = find_preset(options.model)
  local architecture = require("networks." .. preset[2])
  local overrides, fault = host.decode(options.config)
  local config = {}
  for _, layer in ipairs({
    architecture.defaults,
    preset[3],
    overrides or fail("--config: %s", fault),
  }) do
    for key, value in pairs(layer) do
      config[key] = value
    end
  end
  config.attention = pick_attention(architecture, options.attention)
  return architecture.build(config)
end

return networks

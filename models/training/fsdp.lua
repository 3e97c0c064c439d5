-- Which modules --fsdp makes units of. Like accelerate, it takes those that the transformers class
-- lists as not to be split. Mostly these are its layers.
local sim = require("sim")
local torch = require("torch")

local ROBERTA = { "%.embeddings$", "%.attention%.self$" }

-- Patterns for the names of the units, where they aren't the layers.
local OTHER_UNITS = {
  BertForMaskedLM = {},
  BertForSequenceClassification = {},
  PegasusForConditionalGeneration = {},
  RobertaForMaskedLM = ROBERTA,
  RobertaForSequenceClassification = ROBERTA,
}

local function named_like(patterns)
  return function(_, name)
    for _, pattern in ipairs(patterns) do
      if name:find(pattern) then
        return true
      end
    end
    return false
  end
end

---@param network Module on the host
---@param options table those of `train`
return function(network, options)
  local class = type(network.config) == "table" and network.config.architecture
  local patterns = not options.fsdp_layers and OTHER_UNITS[class]
  if patterns then
    local sentence = "%s doesn't list its layers as FSDP's units; --fsdp-layers wraps them."
    sim.note(sentence:format(class))
  end
  if options.optimizer == "adafactor" then
    sim.note("transformers' Adafactor fails under FSDP; assumes one that factors each shard.")
  end
  torch.fully_shard(network, {
    dtype = options.precision == "bf16-true" and torch.bfloat16 or nil,
    is_unit = patterns and named_like(patterns) or nil,
  })
end

-- From --model and --config to a network on the host.
local architectures = require("networks.architectures")
local config = require("networks.config")
local fail = require("fail")
local lookup = require("networks.lookup")
local release = require("release")
local sim = require("sim")
local words = require("words")

---@class Architecture
---@field build fun(config: table): Module
---@field attentions string[] those it has, the default first
---@field in_frameworks? table<string, string> a further attention that it has in the transformers
--- which a tool pins
---@field defaults table<string, any> every key that it reads, as its config class has them; false
--- stands for None
---@field aliases? table<string, string> other names of those keys
---@field lora_targets? string what peft adapts when it is given no targets
---@field classes? table<string, table> for related networks to subclass

---@class Batch
---@field input_ids Tensor
---@field attention_mask? Tensor
---@field labels? Tensor
---@field decoder_input_ids? Tensor
---@field cache? Cache to go on from
---@field encoder_states? Tensor to go on from
---@field position_ids? Tensor for each row
---@field logits_to_keep? integer the last positions that get logits; all by default

---@class Outputs
---@field loss? Tensor
---@field logits Tensor
---@field cache? Cache
---@field encoder_states? Tensor
---@field aux_loss? Tensor that balances the experts, and is part of `loss`
---@field router_logits? Tensor[] of each layer with experts

---@class NetworkOptions
---@field model string
---@field config string JSON, which overrides the model's config
---@field model_revision? string
---@field attention? string
---@field head? string how the class's name ends, as in "ForSequenceClassification"
---@field num_labels? integer

local networks = { has_built = false }

local function explain_architecture(origin, model_type, class)
  local known = {}
  for i, row in ipairs(architectures) do
    known[i] = row[1] == model_type and ("%s (%s)"):format(row[1], table.concat(row, ", ", 2))
      or row[1]
  end
  local both = model_type and class and ("'%s' (%s)"):format(model_type, class)
  return ("%s: the architecture %s isn't modelled. The modelled ones are: %s."):format(
    origin,
    both or ("'%s'"):format(model_type or class),
    table.concat(known, ", ")
  )
end

-- A class without a head, such as BertModel, gets the default one.
local function find_architecture(model_type, class)
  for _, row in ipairs(architectures) do
    local is_bare = not class or class:lower() == row[1]:gsub("[-_]", "") .. "model"
    for i = 2, row[1] == (model_type or row[1]) and #row or 0 do
      if row[i] == class or is_bare and (model_type or class) then
        return row[1], row[i]
      end
    end
  end
end

local CAUSAL_BY_OTHER_NAMES =
  words.set("GPT2LMHeadModel Gemma3ForConditionalGeneration Mistral3ForConditionalGeneration")

-- The class that an Auto class of transformers takes.
local function find_head(model_type, head)
  for _, row in ipairs(architectures) do
    for i = 2, row[1] == model_type and #row or 0 do
      local class = CAUSAL_BY_OTHER_NAMES[row[i]] and "ForCausalLM" or row[i]
      if class:sub(-#head) == head then
        return row[1], row[i]
      end
    end
  end
end

-- Gives the model_type and the class, or nil and why they aren't modelled.
local function choose_class(found, overrides, options)
  local asked = config.class_in(overrides)
  local origin = asked and "--config" or found.layer and found.layer.origin or options.model
  local model_type, class = find_architecture(found.model_type, asked or found.class)
  local head = not asked and options.head
  if head then
    model_type, class = find_head(model_type or found.model_type, head)
  end
  if not model_type then
    return nil, explain_architecture(origin, found.model_type, asked or head or found.class)
  end
  return model_type, class
end

local function copy_into(merged, values)
  for key, value in pairs(values) do
    merged[key] = value
  end
  return merged
end

local function load_architecture(model_type)
  for _, row in ipairs(architectures) do
    local left = row[1] == model_type and row.since and release.raise_transformers(row.since)
    if left then
      local sentence = "%s isn't modelled on transformers %s, so %s is assumed."
      sim.note(sentence:format(model_type, left, release.transformers))
    end
  end
  return require("networks." .. model_type)
end

local function pick_attention(architecture, options)
  local can_fuse, asked = release.has_sdpa and release.has_fused_attention, options.attention
  for _, kind in ipairs(architecture.attentions) do
    if (kind == "eager" or can_fuse) and (kind == asked or not asked) then
      return kind
    end
  end
  if asked and (architecture.in_frameworks or {})[options.framework or ""] == asked then
    local sentence = "Assumes the transformers that %s pins, where this model has %s attention."
    sim.note(sentence:format(options.framework, asked))
    return asked
  end
  fail(
    "--attention: this model has no %s attention in transformers %s, or it isn't modelled there; "
      .. "'oomsim record' runs the real model",
    asked,
    release.transformers
  )
end

local function note_unused(keys, architecture)
  words.check_spelling(keys, words.sorted_keys(architecture.defaults), "--config")
  if #keys > 0 then
    sim.note(("In --config, %s makes no difference here."):format(table.concat(keys, ", ")))
  end
end

local function merge_config(found, overrides, architecture)
  local merged = copy_into({}, architecture.defaults)
  if found.layer then
    config.apply(merged, architecture, found.layer)
  else
    copy_into(merged, found.values)
  end
  merged.saved_use_cache = found.values.use_cache
  merged.use_cache = false -- training turns it off, unless --config says otherwise
  note_unused(config.apply(merged, architecture, overrides), architecture)
  if overrides.values.use_cache ~= nil then
    merged.saved_use_cache = overrides.values.use_cache
  end
  return merged
end

--- Finds the model, but builds nothing and refuses no architecture.
---@param options NetworkOptions
---@return FoundModel? model nil for an unknown name
function networks.locate(options)
  return lookup.find(options.model, options.model_revision)
end

--- For a caller that can offer another way to an answer. Bad input still raises an error.
---@param options NetworkOptions
---@return string? reason why the network can't be built
function networks.why_not_modelled(options)
  local found = networks.locate(options)
  if not found then
    return ("%s: %s"):format(options.model, lookup.explain_unknown(options.model))
  end
  local model_type, reason = choose_class(found, config.decode(options.config, "--config"), options)
  if not model_type then
    return reason
  end
  return found.layer and config.why_not_modelled(found.layer)
end

---@param options NetworkOptions
---@return Module network its `config` also has the checkpoint's `dtype` and `saved_use_cache`, and
--- `gradient_checkpointing`, with which transformers turns that on
---@return string model_type
function networks.build(options)
  local found, overrides = networks.locate(options), config.decode(options.config, "--config")
  if not found then
    local reason = lookup.explain_unknown(options.model)
    fail("--model %s: %s The built-in models are %s", options.model, reason, lookup.list_presets())
  elseif (overrides.values.model_type or found.model_type) ~= found.model_type then
    fail("--config can't change model_type; give a model of that type, or its config.json")
  end
  local model_type, class = choose_class(found, overrides, options)
  local declared = load_architecture(model_type or fail("%s", class))
  local architecture = setmetatable(
    { defaults = copy_into({}, declared.defaults) },
    { __index = declared }
  )
  architecture.defaults.use_cache = false
  if class:find("Classification$") then
    copy_into(architecture.defaults, require("networks.parts.heads").defaults)
  end
  local merged = merge_config(found, overrides, architecture)
  merged.num_labels = options.num_labels or merged.num_labels
  merged.n_docs = options.documents or merged.n_docs
  merged.max_combined_length = options.document_length or merged.max_combined_length
  merged.architecture, merged.attention = class, pick_attention(architecture, options)
  local network = architecture.build(merged)
  network.config = network.config or merged
  networks.has_built = true
  return network, model_type
end

return networks

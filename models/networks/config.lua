-- Reads a Hugging Face config, and checks each key that a network uses against its default's type.
local fail = require("fail")
local host = require("host")
local sim = require("sim")
local words = require("words")

---@class ConfigLayer
---@field origin string what errors call it
---@field values table<string, any>
---@field nulls string[]

local config = {}

local LARGEST_SIZE = (1 << 31) - 1
-- For these, null means "none". For any other key it means the default.
local NULLABLE = words.set([[sliding_window num_key_value_heads attn_logit_softcapping
  final_logit_softcapping mamba_d_ssm]])
-- These change what a network allocates, so they can't be passed over like other unknown keys.
local UNMODELLED = words.set([[add_cross_attention reorder_and_upcast_attn output_attentions
  output_hidden_states quantization_config is_decoder]])
local READ_FOR_ANY_NETWORK = words.set([[architecture architectures model_type dtype torch_dtype
  gradient_checkpointing bos_token_id eos_token_id]])

---@param text string
---@param origin string
---@return ConfigLayer
function config.decode(text, origin)
  -- Python writes these, although JSON has no such numbers.
  text = text:gsub("([:%[,]%s*)%-?Infinity%f[%W]", "%1null"):gsub("([:%[,]%s*)NaN%f[%W]", "%1null")
  local values, nulls = host.decode(text)
  if values == nil and nulls and type(nulls) == "string" then
    fail("%s: %s", origin, nulls)
  elseif not text:match("^%s*{") then
    fail('%s: line 1: it must be a JSON object, as in {"n_layer": 2}', origin)
  end
  return { origin = origin, values = values, nulls = nulls }
end

---@param path string of a config.json or of its folder
---@return ConfigLayer
function config.read(path)
  if host.kind(path) == "folder" then
    path = path:gsub("/*$", "", 1) .. "/config.json"
  end
  local text, fault = host.read(path)
  return config.decode(text or fail("%s", fault), path)
end

---@param layer ConfigLayer
---@return string? class the first of its `architectures`
function config.class_in(layer)
  local classes = layer.values.architectures
  if classes ~= nil and (type(classes) ~= "table" or type(classes[1] or "") ~= "string") then
    fail("%s: 'architectures' must be a list of class names", layer.origin)
  end
  return classes and classes[1]
    or type(layer.values.architecture) == "string" and layer.values.architecture
    or nil
end

---@param layer ConfigLayer
---@return string? reason names a key that changes what the network allocates, and isn't modelled
function config.why_not_modelled(layer)
  for _, name in ipairs(words.sorted_keys(UNMODELLED)) do
    if layer.values[name] then
      return ("%s: '%s' is set, and that isn't modelled."):format(layer.origin, name)
    end
  end
end

local function is_size(key, value)
  local may_be_zero = key:find("_id$") or key:find("max_window_layers")
  return math.type(value) == "integer"
    and value >= (may_be_zero and -1 or 1)
    and value <= LARGEST_SIZE
end

-- Says what the value should have been, for an error. It is false when the value is valid.
local function expected_instead(key, value, default)
  if key:find("drop") and type(default) == "number" then
    return (type(value) ~= "number" or value < 0 or value > 1) and "a number from 0 to 1"
  elseif math.type(default) == "integer" then
    return not is_size(key, value) and "a whole number from 1"
  elseif default == false then
    -- 0 is refused, since Python takes it for false and Lua for true.
    local is_valid = type(value) == "boolean" or is_size(key, value)
    return not is_valid and "a whole number from 1, a boolean or null"
  end
  return type(value) ~= type(default) and "a " .. type(default):gsub("table", "JSON object")
end

local function shown(value)
  return type(value) == "string" and ('"%s"'):format(value)
    or type(value) == "table" and "a list or an object"
    or value
end

-- By a string that a config has, the file and the key that gave it last.
local sources = {}

--- For an error about a name that is only looked up while the model is built.
---@param name string
---@return string? source as in "config.json: 'hidden_act'"
function config.source_of(name)
  return sources[name]
end

local function apply_key(merged, architecture, layer, name)
  local key, value = (architecture.aliases or {})[name] or name, layer.values[name]
  local default = architecture.defaults[key]
  local expected = default ~= nil and expected_instead(key, value, default)
  if expected then
    fail("%s: '%s' must be %s, not %s", layer.origin, name, expected, shown(value))
  end
  if default ~= nil then
    merged[key] = value
  end
  if default ~= nil and type(value) == "string" then
    sources[value] = ("%s: '%s'"):format(layer.origin, name)
  end
  return default ~= nil or READ_FOR_ANY_NETWORK[name]
end

-- A token's id is often null, and doesn't bear on memory.
local function note_missing_size(merged, architecture, layer, name)
  local key = (architecture.aliases or {})[name] or name
  if math.type(architecture.defaults[key]) == "integer" and not key:find("_id$") then
    local sentence = "In %s, '%s' is null or not a finite number, so %d is assumed."
    sim.note(sentence:format(layer.origin, name, merged[key]))
  end
end

local function apply_loading_keys(merged, layer)
  local dtype = layer.values.dtype or layer.values.torch_dtype
  if dtype ~= nil and type(dtype) ~= "string" then
    fail("%s: 'dtype' must be a name such as \"bfloat16\", not %s", layer.origin, shown(dtype))
  end
  merged.dtype = dtype and dtype:gsub("^torch%.", "") or merged.dtype
  if layer.values.gradient_checkpointing ~= nil then
    merged.gradient_checkpointing = layer.values.gradient_checkpointing == true
  end
end

--- Puts a layer's values over those so far.
---@param merged table<string, any>
---@param architecture Architecture
---@param layer ConfigLayer
---@return string[] unused the keys that make no difference to this network
function config.apply(merged, architecture, layer)
  local unused, reason = {}, config.why_not_modelled(layer)
  if reason then
    fail("%s", reason)
  end
  apply_loading_keys(merged, layer)
  if type(layer.values.id2label) == "table" and architecture.defaults.num_labels then
    merged.num_labels = math.max(#words.sorted_keys(layer.values.id2label), 1)
  end
  for _, name in ipairs(words.sorted_keys(layer.values)) do
    if not apply_key(merged, architecture, layer, name) then
      unused[#unused + 1] = name
    end
  end
  for _, key in ipairs(layer.nulls) do
    if NULLABLE[key] then
      merged[key] = false
    else
      note_missing_size(merged, architecture, layer, key)
    end
  end
  return unused
end

--- The config of a part of a network, such as its text_config, with that part's defaults.
---@param whole table<string, any>
---@param key string
---@param architecture { defaults: table<string, any> }
---@return table<string, any>
function config.part(whole, key, architecture)
  local merged = {}
  for name, default in pairs(architecture.defaults) do
    merged[name] = default
  end
  config.apply(merged, architecture, { origin = key, values = whole[key], nulls = {} })
  return merged
end

return config

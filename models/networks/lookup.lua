-- Finds the config that a model's name stands for: a preset, a file or folder, the Hugging Face
-- cache, or with --download the Hub, in that order.
local config = require("networks.config")
local fail = require("fail")
local host = require("host")

---@class FoundModel
---@field model_type? string
---@field class? string
---@field values table<string, any> a preset has only what differs from its architecture's defaults
---@field layer? ConfigLayer unless it is a preset
---@field path? string of the config.json, unless it is a preset or was downloaded

local lookup = {}

local function names_of(preset)
  return { preset[1], table.unpack(preset.hub or {}) }
end

-- A Hub name counts without its owner too, unless a file or folder has that name. Another owner's
-- model of the same name may differ.
local function is_called(preset, wanted, is_path)
  for _, known in ipairs(names_of(preset)) do
    if known:lower() == wanted or not is_path and known:lower():match("/(.*)") == wanted then
      return true
    end
  end
  return false
end

local function find_preset(name)
  local wanted, is_path = name:lower(), host.kind(name)
  for _, family in ipairs(require("networks.presets.families")) do
    for _, preset in ipairs(require("networks.presets." .. family)) do
      if is_called(preset, wanted, is_path) then
        return preset
      end
    end
  end
end

local function from_layer(layer, path)
  local model_type, class = layer.values.model_type, config.class_in(layer)
  if type(model_type or class) ~= "string" then
    fail("%s: 'model_type' must name the architecture, as in \"gpt2\"", layer.origin)
  end
  local values = layer.values
  return { model_type = model_type, class = class, values = values, layer = layer, path = path }
end

local function from_file(path)
  local layer = config.read(path)
  return from_layer(layer, layer.origin)
end

local function from_hub(name, revision)
  local path = host.cached_config(name, revision)
  if path then
    return from_file(path)
  end
  local text, fault = host.download_config(name, revision)
  if text == nil then
    fail("%s: %s", name, fault)
  end
  return text and from_layer(config.decode(text, name .. "/config.json")) or nil
end

local function search(name, revision)
  local preset = find_preset(name)
  if preset then
    return { model_type = preset[2], class = preset[3].architecture, values = preset[3] }
  elseif host.kind(name) or name:match("%.json$") or name == "-" then
    return from_file(name)
  end
  return from_hub(name, revision)
end

-- Standard input can be read only once.
local found = {}

---@param name string
---@param revision? string on the Hub; by default main
---@return FoundModel? model nil for an unknown name
function lookup.find(name, revision)
  local key = ("%s\n%s"):format(name, revision)
  found[key] = found[key] or search(name, revision or "main")
  return found[key]
end

--- Says that `find` found nothing, and what to do about it.
---@param name string
---@return string
function lookup.explain_unknown(name)
  local all_names = {}
  for _, preset in ipairs(require("networks.presets")) do
    local names = names_of(preset)
    table.move(names, 1, #names, #all_names + 1, all_names)
  end
  local nearest = host.nearest(name, all_names)
  local _, is_hub_name = host.download_config(name, "main")
  return (
    "it isn't a built-in model or the path of a config.json, and it isn't in the Hugging "
    .. "Face cache%s%s"
  ):format(
    nearest and ("; did you mean '%s'?"):format(nearest) or ".",
    is_hub_name == true and " --download fetches its config.json from the Hub." or ""
  )
end

---@return string names of the presets, with commas
function lookup.list_presets()
  local names = {}
  for i, preset in ipairs(require("networks.presets")) do
    names[i] = preset[1]
  end
  return table.concat(names, ", ")
end

return lookup

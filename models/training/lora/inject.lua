-- Puts adapters into a network, as peft does. The network is frozen, and if it is on the GPU
-- already, each new module joins it there.
local adapters = require("training.lora.adapters")
local fail = require("fail")
local layers = require("training.layers")
local loading = require("training.loading")
local sim = require("sim")
local torch = require("torch")
local words = require("words")

---@class LoraSettings
---@field rank integer
---@field dropout number
---@field targets string names with commas, or "all-linear"
---@field saved? string modules_to_save, with commas
---@field saves_classifier? boolean as peft does when it is told that the task is classification
---@field is_dora? boolean
---@field dtype Dtype of the adapters
---@field input_requires_grad boolean as after enable_input_require_grads

local CLASSIFIERS = "classifier,score,pre_classifier"

local function is_listed(name, list)
  for word in list:gmatch("[^,]+") do
    if layers.is_named(name, word) then
      return true
    end
  end
  return false
end

local function saved_names(settings)
  return (settings.saved or "") .. "," .. (settings.saves_classifier and CLASSIFIERS or "")
end

-- "all-linear" leaves out the layer that gives the scores over the vocabulary.
local function class_of_adapter(entry, settings)
  local module, targets = entry.module, settings.targets
  if entry.name == "" or module.fused_layers then
    return nil
  elseif layers.is_within(entry.name, saved_names(settings)) then
    return nil
  elseif targets == "all-linear" then
    return layers.is_linear(module) and not layers.is_head(entry.name) and adapters.Linear
  elseif not is_listed(entry.name, targets) then
    return nil
  elseif layers.is_linear(module) then
    return adapters.Linear
  elseif not layers.is_embedding(module) then
    fail("--lora-targets %s: %s isn't a linear layer", targets, entry.name)
  elseif settings.is_dora then
    fail("--lora-targets %s: DoRA on an embedding isn't modelled", targets)
  end
  return adapters.Embedding
end

local function refuse_targets(entries, settings)
  local names = {}
  for _, entry in ipairs(entries) do
    if layers.is_linear(entry.module) then
      names[entry.name:match("[^.]*$")] = true
    end
  end
  fail(
    "--lora-targets %s: no layer has such a name; give all-linear, or some of %s",
    settings.targets,
    table.concat(words.sorted_keys(names), ", ")
  )
end

local function is_on_gpu(module)
  local parameter = module:parameters()[1]
  return parameter and not parameter.on_host
end

-- A new module joins the one that it wraps, if that is on the GPU already.
local function install(network, entry, wrapper)
  local follows = is_on_gpu(entry.module)
  layers.replace(network, entry.name, wrapper)
  for _, inner in ipairs(follows and wrapper:named_modules() or {}) do
    local name = inner.name == "" and entry.name or entry.name .. "." .. inner.name
    inner.module.scope = { name = name, sites = {} }
  end
  for _, inner in ipairs(follows and wrapper:named_modules() or {}) do
    if inner.module.initialize then
      inner.module:initialize(wrapper)
    end
    for _, parameter in ipairs(inner.module:own("is_parameter")) do
      loading.place(parameter, inner.module.scope)
    end
  end
end

local function add_adapters(network, entries, settings)
  local found = false
  for _, entry in ipairs(entries) do
    local class = class_of_adapter(entry, settings)
    local wrapper = class and class(entry.module, settings)
      or entry.module.fused_layers
        and require("training.lora.parameters").adapt(entry.module, settings)
    if wrapper then
      install(network, entry, wrapper)
      found = true
    end
  end
  if not found then
    refuse_targets(entries, settings)
  end
end

-- peft takes every module whose name ends in one of the texts, even in the middle of a word.
local function ends_in(name, list)
  for word in list:gmatch("[^,]+") do
    if name:sub(-#word) == word then
      return word
    end
  end
end

local function add_saved_modules(network, entries, settings)
  local found, outer = {}, "\0"
  for _, entry in ipairs(entries) do
    local word = ends_in(entry.name, saved_names(settings))
    if word and entry.name:sub(1, #outer) ~= outer then
      for _, parameter in ipairs(entry.module:parameters()) do
        if parameter.is_quantized then
          local message =
            "%s is quantized, so peft can't train a copy of it; --quant-skip leaves it unquantized"
          fail(message, entry.name)
        end
      end
      install(network, entry, adapters.Saved(entry.module))
      found[word], outer = true, entry.name .. "."
    end
  end
  for word in (settings.saved or ""):gmatch("[^,]+") do
    if not found[word] then
      sim.note(("In --lora-save, no module is named '%s'."):format(word))
    end
  end
end

-- peft widens the adapters to fp32 once all are there. A framework may then narrow them again.
local function cast_adapters(network, dtype)
  for _, each in ipairs({ torch.float32, dtype }) do
    loading.recast(network, function(_, name)
      return name:find("lora_magnitude_vector", 1, true) and torch.float32
        or name:find(".lora_", 1, true) and each
    end)
  end
end

--- As get_peft_model.
---@param network Module on the host, or on the GPU if it is quantized
---@param settings LoraSettings
return function(network, settings)
  local entries = network:named_modules(true)
  network:requires_grad_(false)
  if settings.input_requires_grad then
    require("training.input_gradients")(entries)
  end
  add_adapters(network, entries, settings)
  add_saved_modules(network, entries, settings)
  cast_adapters(network, settings.dtype)
end

-- Which modules FSDP makes units of, as accelerate's and peft's wrapping policies choose them.
local fail = require("fail")
local layers = require("training.layers")
local members = require("torch.parallel.fsdp.members")
local release = require("release")
local sim = require("sim")

---@alias UnitTest fun(module: Module, name: string): boolean?

local units = {}

local ROBERTA = { "%.embeddings$", "%.attention%.self$" }

-- Patterns for the names of the modules that a class lists in _no_split_modules, where these
-- aren't its layers.
local OTHER_UNITS = {
  BertForMaskedLM = {},
  BertForSequenceClassification = {},
  BertForTokenClassification = {},
  DistilBertForMaskedLM = {},
  DistilBertForSequenceClassification = {},
  DistilBertForTokenClassification = {},
  PegasusForConditionalGeneration = {},
  RobertaForMaskedLM = ROBERTA,
  RobertaForSequenceClassification = ROBERTA,
  RobertaForTokenClassification = ROBERTA,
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

local function is_layer(module)
  return module.is_layer
end

local function is_layer_or_unit(module)
  return module.is_layer or module.is_unit
end

local FEED_FORWARD = named_like({ "%.mlp$", "%.block_sparse_moe$" })

-- The modules here have no class names, so a class is known by the end of its name.
local CLASSES = {
  { "MoeBlock$", FEED_FORWARD },
  { "MLP$", FEED_FORWARD },
  { "Attention$", named_like({ "%.self_attn$", "%.attn$", "%.attention$" }) },
  { "^Embedding$", layers.is_embedding },
  { "Layer$", is_layer },
  { "Block$", is_layer },
}

local function any_of(tests)
  return function(module, name)
    for _, test in ipairs(tests) do
      if test(module, name) then
        return true
      end
    end
    return false
  end
end

local function test_of_class(name)
  for _, class in ipairs(CLASSES) do
    if name:find(class[1]) then
      return class[2]
    end
  end
  local known = "layers, blocks, attention, MLPs and Embedding"
  fail("transformer_layer_cls_to_wrap: wrapping %s isn't modelled, only %s", name, known)
end

--- The test for the modules that transformers lists as not to be split.
---@param network Module
---@param remedy string ends the note if they aren't the layers
---@return UnitTest
function units.listed(network, remedy)
  local class = type(network.config) == "table" and network.config.architecture
  if not OTHER_UNITS[class] then
    return is_layer_or_unit
  elseif release.gathers_no_split_modules and (class:find("^Bert") or class:find("^Roberta")) then
    return any_of({ is_layer, named_like({ "%.embeddings$" }) })
  end
  sim.note(
    (
      "%s doesn't list its layers in _no_split_modules, so FSDP doesn't wrap them; %s makes "
      .. "it."
    ):format(class, remedy)
  )
  return named_like(OTHER_UNITS[class])
end

local function of_classes(network, settings)
  if not settings.transformer_layer_cls_to_wrap then
    return units.listed(network, "transformer_layer_cls_to_wrap")
  end
  local tests = {}
  for i, name in ipairs(settings.transformer_layer_cls_to_wrap) do
    tests[i] = test_of_class(name)
  end
  return any_of(tests)
end

local function passing(network, test)
  local chosen = {}
  for _, module in ipairs(members.modules({ network })) do
    if module ~= network and test(module, module.scope.name) then
      chosen[#chosen + 1] = module
    end
  end
  return chosen
end

local function count_parameters(module)
  local count = 0
  for _, place in ipairs(members.places(members.modules({ module }), "is_parameter")) do
    count = count + place.member:numel()
  end
  return count
end

-- FSDP 1 wraps a module if enough is left of it after its children. Returns how much is wrapped.
local function add_large(module, least, chosen, is_root)
  local count, wrapped = count_parameters(module), 0
  if count < least then
    return 0
  end
  for _, child in ipairs(members.free_children(module)) do
    wrapped = wrapped + add_large(child, least, chosen)
  end
  if is_root or count - wrapped < least or not module.forward then
    return wrapped
  end
  chosen[#chosen + 1] = module
  return count
end

local function is_trained_leaf(module)
  local weight = module.weight
  return weight and weight.grad_fn and #members.free_children(module) == 0
end

--- Under LoRA, Trainer takes peft's policy, which makes a unit of each adapter's matrix too.
---@param network Module with its modules named
---@param settings FsdpSettings
---@param has_adapters boolean
---@return Module[] each before those that hold it
function units.of_version_1(network, settings, has_adapters)
  if has_adapters then
    return passing(network, any_of({ is_trained_leaf, of_classes(network, settings) }))
  elseif settings.auto_wrap_policy == "transformer_based_wrap" then
    return passing(network, of_classes(network, settings))
  end
  local chosen = {}
  if settings.auto_wrap_policy == "size_based_wrap" and settings.min_num_params > 0 then
    add_large(network, settings.min_num_params, chosen, true)
  end
  return chosen
end

--- FSDP 2 counts a module's children with it.
---@param network Module with its modules named
---@param settings FsdpSettings
---@return Module[] each before those that hold it
function units.of_version_2(network, settings)
  if settings.auto_wrap_policy == "transformer_based_wrap" then
    return passing(network, of_classes(network, settings))
  elseif settings.auto_wrap_policy ~= "size_based_wrap" or settings.min_num_params == 0 then
    return {}
  end
  return passing(network, function(module, name)
    local is_large = count_parameters(module) > settings.min_num_params
    if is_large and not module.forward then
      local message = "SIZE_BASED_WRAP picks the list %s, and fully_shard fails on a list"
      fail(message .. "; use TRANSFORMER_BASED_WRAP", name)
    end
    return is_large
  end)
end

local function first_passing(network, test, chosen)
  local is_taken = {}
  for _, module in ipairs(chosen) do
    is_taken[module] = true
  end
  for _, entry in ipairs(network:named_modules()) do
    if test(entry.module, entry.name) then
      return not is_taken[entry.module] and entry.module or nil
    end
  end
end

local HEAD = named_like({ "^lm_head$", "^embed_out$", "%.decoder$" })

local function is_head(module, name)
  return HEAD(module, name) and module.weight
end

local function final_norm(network)
  local found
  for _, child in ipairs(members.free_children(members.free_children(network)[1] or network)) do
    local name = child.scope.name:lower()
    found = (name:find("norm$") or name:find("ln_f$")) and child or found
  end
  return found
end

--- accelerate gives FSDP 2 two more units: the embedding, and the last norm with the head. A tied
--- embedding joins the latter. It doesn't find the norm inside a peft model.
---@param network Module with its modules named
---@param chosen Module[] the policy's units, to which the embedding is added
---@param has_adapters boolean
---@return Module[] last_unit
---@return Module? embedding
function units.add_ends(network, chosen, has_adapters)
  local embedding = first_passing(network, layers.is_embedding, chosen)
  local head = first_passing(network, is_head, chosen)
  local last = { not has_adapters and final_norm(network) or nil }
  if embedding then
    table.insert(head and embedding.weight == head.weight and last or chosen, embedding)
  end
  if head then
    table.insert(last, head)
  end
  return last, embedding
end

return units

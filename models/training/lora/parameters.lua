-- LoRA on the experts of transformers 5, which are parameters and not layers. peft maps the names
-- of the old layers to them, and builds each adapted weight in full for every forward pass.
local fail = require("fail")
local layers = require("training.layers")
local loading = require("training.loading")
local torch = require("torch")

local nn, hold = torch.nn, torch.hold

local parameters = {}

local Adapted = nn.module()

local function factor(rows, columns, weight)
  local named = nn.module()()
  named.default = nn.Linear(columns, rows, { bias = false })
  named.default.weight = loading.copy_of(nn.Parameter(rows, columns), weight.dtype)
  return named
end

local function owner_of(module)
  return module.base_layer and owner_of(module.base_layer) or module
end

function Adapted:init(base, key, rank)
  local weight = owner_of(base)[key]
  local count = weight:dim() == 3 and weight:size(0) or 1
  self.base_layer, self.key, self.is_adapter = base, key, true
  self.lora_A = factor(rank * count, weight:size(-1), weight)
  self.lora_B = factor(weight:size(-2), rank * count, weight)
end

-- These two return a function that gives the adapted weight.
local function of_experts(weight, down, up)
  local count, outputs, inputs = weight:size()
  local rows, columns = down:reshape(count, -1, inputs), up:reshape(outputs, -1, count)
  local left = hold(columns:permute(2, 0, 1):to(weight.dtype))
  local right = hold(rows:to(weight.dtype))
  return function()
    return torch.autocast(nil, torch.baddbmm, weight, left, right)
  end
end

local function of_router(weight, down, up)
  local update = hold((torch.matmul(up, down) * 2):to(weight.dtype))
  return function()
    return weight + update
  end
end

function Adapted:forward(...)
  if self.is_disabled then
    return self.base_layer(...)
  end
  local owner = owner_of(self)
  local weight = owner[self.key]
  local prepare = weight:dim() == 3 and of_experts or of_router
  local adapted = prepare(weight, self.lora_A.default.weight, self.lora_B.default.weight)
  torch.touch(torch.no_grad(adapted)) -- PyTorch runs a parametrization once to check its result
  owner.parametrizations[self.key] = adapted
  local results = table.pack(self.base_layer(...))
  owner.parametrizations[self.key] = nil
  return table.unpack(results, 1, results.n)
end

-- Whether all the layers that were fused into a parameter are targets.
local function is_target(old_names, settings)
  local found = 0
  for _, name in ipairs(old_names) do
    if settings.targets == "all-linear" or layers.is_within(name, settings.targets) then
      found = found + 1
    end
  end
  if found > 0 and found < #old_names then
    local message = "--lora-targets: the experts have %s in one tensor, so give both or neither"
    fail(message, table.concat(old_names, " and "))
  end
  return found > 0
end

--- Wraps a module for each of its parameters that is a target.
---@param module Module whose `fused_layers` lists its parameters, each with the layers that it was
---@param settings LoraSettings
---@return Module? wrapper
function parameters.adapt(module, settings)
  local wrapper
  for _, fused in ipairs(module.fused_layers) do
    if is_target(fused, settings) then
      wrapper = Adapted(wrapper or module, fused.parameter, settings.rank * #fused)
    end
  end
  if wrapper and (settings.dropout > 0 or settings.is_dora) then
    fail("peft adapts the experts and their router only without LoRA's dropout and without DoRA")
  end
  return wrapper
end

return parameters

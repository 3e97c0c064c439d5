-- Adam and AdamW keep two tensors the size of each parameter. The implementations differ in their
-- temporaries: none when fused, one parameter's at a time, or a whole group's with foreach.
local dtypes = require("sim.dtypes")
local fail = require("fail")
local optimizer_class = require("torch.optim.base")
local release = require("release")
local tensor = require("torch.tensor")

local new_like = tensor.new_like

local function moments(parameter)
  return { new_like("exp_avg", parameter), new_like("exp_avg_sq", parameter) }
end

local function step_and_moments(parameter)
  return { tensor.new("step", {}, dtypes.float32), table.unpack(moments(parameter)) }
end

-- Python's name for the denominator lives on until the next parameter's replaces it.
local function replace_denominator(self, parameter, corrects_bias)
  local root = new_like("sqrt", parameter)
  local denominator = corrects_bias and root / 1 or root
  tensor.use(denominator, self.denominator)
  self.denominator = denominator
end

local function drop_denominator(self)
  tensor.use_all({ self.denominator or false })
  self.denominator = nil
end

local function update_together(parameters)
  local by_dtype, lists = {}, {}
  for _, parameter in ipairs(parameters) do
    if not by_dtype[parameter.dtype] then
      by_dtype[parameter.dtype] = {}
      lists[#lists + 1] = by_dtype[parameter.dtype]
    end
    table.insert(by_dtype[parameter.dtype], parameter)
  end
  local previous = {}
  for _, list in ipairs(lists) do
    for i, parameter in ipairs(list) do
      list[i] = new_like("foreach_sqrt", parameter)
    end
    tensor.use_all({ list, previous })
    previous = list
  end
end

local AdamW = optimizer_class("AdamW")
AdamW.finish = drop_denominator

function AdamW:init()
  if self.options.fused and not release.has_foreach then
    fail("a fused optimizer needs PyTorch 2")
  end
  self.checks_overflow_itself = self.options.fused
end

function AdamW:update(parameters)
  local is_foreach = release.has_foreach and self.options.foreach ~= false
  for _, parameter in ipairs(parameters) do
    self:state_of(parameter, self.options.fused and step_and_moments or moments)
    if not release.optimizers_make_state_first then
      replace_denominator(self, parameter, true)
    end
  end
  if self.options.fused or not release.optimizers_make_state_first then
    return
  elseif is_foreach then
    return update_together(parameters)
  end
  for _, parameter in ipairs(parameters) do
    replace_denominator(self, parameter, true)
  end
  drop_denominator(self)
end

local HuggingFaceAdamW = optimizer_class("AdamW")
HuggingFaceAdamW.finish = drop_denominator

function HuggingFaceAdamW:update(parameters)
  for _, parameter in ipairs(parameters) do
    self:state_of(parameter, moments)
    replace_denominator(self, parameter, false)
  end
end

return { AdamW = AdamW, HuggingFaceAdamW = HuggingFaceAdamW }

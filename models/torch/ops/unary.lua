-- Functions of one tensor. They differ in what they save, and in the temporaries of their gradient.
local autocast = require("torch.autocast")
local dtypes = require("sim.dtypes")
local elementwise = require("torch.ops.elementwise")
local graph = require("torch.graph")
local release = require("release")
local tensor = require("torch.tensor")

local Tensor, kernel = tensor.class, elementwise.kernel

-- `factors` counts the temporaries made from the saved tensor, before it meets the gradient. As
-- parts of one C++ expression, they all live until its end.
local FUNCTIONS = {
  tanh = { saves = "output" },
  sigmoid = { saves = "output" },
  relu = { saves = "output", saves_input_if = "relu_saves_input", keeps_integers = true },
  gelu = { saves = "input", widened_if = "autocast_widens_gelu" },
  silu = { saves = "input" },
  exp = { saves = "output", widened = true },
  log = { saves = "input", widened = true },
  sqrt = { saves = "output", factors = 1 },
  rsqrt = { saves = "output", factors = 2, widened = true },
  reciprocal = { saves = "output", factors = 2, widened = true },
  pow = { saves = "input", factors = 2, widened = true, keeps_integers = true },
  abs = { saves = "input", factors = 1, keeps_integers = true },
  sin = { saves = "input", factors = 1 },
  cos = { saves = "input", factors = 2 },
  erf = { saves = "input", factors = 4 },
  clamp = { saves = "input", masks = 1, keeps_integers = true },
}

local function node_kind(op, rule)
  local function backward(node, grad)
    local saved, temporaries = node.saved[1], {}
    for i = 1, rule.factors or rule.masks or 0 do
      temporaries[i] = kernel("", saved, nil, rule.masks and dtypes.bool)
    end
    local result = kernel("", grad, saved, grad.dtype)
    tensor.use_all(temporaries)
    return result
  end
  return { name = op:gsub("^.", string.upper) .. "Backward", backward = backward }
end

local function define(op, rule)
  local kind = node_kind(op, rule)
  local function apply(x)
    local node = graph.node(kind, x)
    local saves = rule.saves_input_if and release[rule.saves_input_if] and "input" or rule.saves
    if node and saves == "input" then
      graph.save(node, x)
    end
    local keeps_dtype = x.dtype.floating or rule.keeps_integers
    local result = graph.attach(node, kernel(op, x, nil, not keeps_dtype and dtypes.float32 or nil))
    if node and saves == "output" then
      graph.save(node, result)
    end
    return result
  end
  local apply_widened = autocast.wrap(op, autocast.widen, 1, apply)
  return function(x)
    if rule.widened or rule.widened_if and release[rule.widened_if] then
      return apply_widened(x)
    end
    return apply(tensor.check(op, x))
  end
end

---@type table<string, fun(x: Tensor): Tensor>
local unary = {}

for op, rule in pairs(FUNCTIONS) do
  unary[op] = define(op, rule)
  Tensor[op] = unary[op]
end
Tensor.__pow = unary.pow

return unary

-- Ops that copy tensors into a larger one.
local elementwise = require("torch.ops.elementwise")
local fail = require("fail")
local graph = require("torch.graph")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")
local views = require("torch.ops.views")

local join = {}

local CatBackward = {
  name = "CatBackward",
  backward = function(node, grad)
    local grads = {}
    for i, input in ipairs(node) do
      grads[i] = input and views.narrowed(grad, node.index, input.output.shape[node.index])
    end
    return table.unpack(grads)
  end,
}

local function check_joinable(first, other, index)
  local joinable = #first == #other
  for i = 1, #first do
    joinable = joinable and (i == index or first[i] == other[i])
  end
  if not joinable then
    fail("cat: shapes %s and %s don't join", shapes.text(first), shapes.text(other))
  end
end

---@param list Tensor[]
---@param dim? integer
---@return Tensor
function join.cat(list, dim)
  local first = tensor.check("cat", list[1])
  local shape, dtype = shapes.copy(first.shape), first.dtype
  local index = shapes.index(dim or 0, #shape)
  for i = 2, #list do
    check_joinable(first.shape, tensor.check("cat", list[i]).shape, index)
    shape[index] = shape[index] + list[i].shape[index]
    dtype = elementwise.promote(dtype, list[i].dtype)
  end
  local node, result = graph.node_of_list(CatBackward, list), tensor.new("cat", shape, dtype)
  tensor.use_all(list)
  if node then
    node.index = index
  end
  return graph.attach(node, result)
end

---@param list Tensor[]
---@param dim? integer
---@return Tensor
function join.stack(list, dim)
  local widened = {}
  for i, item in ipairs(list) do
    widened[i] = tensor.check("stack", item):unsqueeze(dim or 0)
  end
  return join.cat(widened, dim)
end

local PadBackward = {
  name = "ConstantPadNdBackward",
  backward = function(node, grad)
    return tensor.new("", node[1].output.shape, grad.dtype)
  end,
}

--- Lengthens the last dimension.
---@param x Tensor
---@param extra integer
---@return Tensor
function join.pad(x, extra)
  local shape = shapes.copy(x.shape)
  shape[#shape] = shape[#shape] + extra
  local node, result = graph.node(PadBackward, x), tensor.new("pad", shape, x.dtype)
  tensor.use(x)
  return graph.attach(node, result)
end

---@param repeats integer
---@param dim integer
function tensor.class:repeat_interleave(repeats, dim)
  local index, shape = shapes.index(dim, #self.shape), shapes.copy(self.shape)
  local widened = shapes.copy(shape)
  table.insert(widened, index + 1, repeats)
  shape[index] = shape[index] * repeats
  local expanded = self:unsqueeze(index):expand(widened)
  return (repeats == 1 and expanded:clone() or expanded:contiguous()):reshape(shape)
end

return join

-- Ops that copy tensors into a larger one.
local autocast = require("torch.autocast")
local elementwise = require("torch.ops.elementwise")
local fail = require("fail")
local graph = require("torch.graph")
local release = require("release")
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

local function check_list(op, list)
  if type(list) ~= "table" or not list[1] then
    fail("%s takes a list of tensors and a dimension, as in ({ a, b }, -1)", op)
  end
  return list
end

local function all_as(dtype, list)
  local cast = {}
  for i, item in ipairs(list) do
    cast[i] = item:to(dtype, "cat")
  end
  return cast
end

---@param list Tensor[]
---@param dim? integer
---@return Tensor
function join.cat(list, dim)
  local first = tensor.check("cat", check_list("cat", list)[1])
  local shape, dtype = shapes.copy(first.shape), first.dtype
  local index = shapes.index(dim or 0, #shape)
  for i = 2, #list do
    check_joinable(first.shape, tensor.check("cat", list[i]).shape, index)
    shape[index] = shape[index] + list[i].shape[index]
    dtype = elementwise.promote(dtype, list[i].dtype)
  end
  local parts = autocast.dtype and release.autocast_widens_cat and all_as(dtype, list) or list
  local node, result = graph.node_of_list(CatBackward, parts), tensor.new("cat", shape, dtype)
  tensor.use_all({ list, parts })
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
  for i, item in ipairs(check_list("stack", list)) do
    widened[i] = tensor.check("stack", item):unsqueeze(dim or 0)
  end
  local result = join.cat(widened, dim)
  if result.grad_fn and release.stack_saves_inputs then
    graph.save(result.grad_fn, table.unpack(list))
  end
  return result
end

local PadBackward = {
  name = "ConstantPadNdBackward",
  backward = function(node, grad)
    return tensor.new("", node[1].output.shape, grad.dtype)
  end,
}

---@param x Tensor
---@param extra integer|integer[] for the last dimension, or a pair for each from the last backwards
---@return Tensor
function join.pad(x, extra)
  local shape = shapes.copy(tensor.check("pad", x).shape)
  local amounts = shapes.from_arguments(0, type(extra) == "table" and extra or { extra })
  for i, amount in ipairs(amounts) do
    local index = shapes.index(-((i + 1) // 2), #shape)
    shape[index] = shape[index] + amount
  end
  local node, result = graph.node(PadBackward, x), tensor.new("pad", shape, x.dtype)
  tensor.use(x)
  return graph.attach(node, result)
end

---@param repeats integer
---@param dim integer
function tensor.class:repeat_interleave(repeats, dim)
  local index, shape = shapes.index(dim, #self.shape), shapes.copy(self.shape)
  local widened = shapes.copy(shape)
  table.insert(widened, index + 1, shapes.from_arguments(0, { repeats or false })[1])
  shape[index] = shape[index] * repeats
  local expanded = self:unsqueeze(index):expand(widened)
  return (repeats == 1 and expanded:clone() or expanded:contiguous()):reshape(shape)
end

return join

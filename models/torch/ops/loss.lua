-- Losses, each averaged to a scalar.
local autocast = require("torch.autocast")
local fail = require("fail")
local graph = require("torch.graph")
local normalize = require("torch.ops.normalize")
local reduce = require("torch.ops.reduce")
local release = require("release")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

local loss = {}

local function like_input(node)
  local input = node[1].output
  return tensor.new("", input.shape, input.dtype)
end

local NllLossBackward = { name = "NllLossBackward", backward = like_input }

local function nll_loss(x, target)
  if #x.shape ~= 2 or not shapes.equal(tensor.check("nll_loss", target).shape, { x.shape[1] }) then
    local input, labels = shapes.text(x.shape), shapes.text(target.shape)
    fail("a loss over scores of shape %s can't take labels of shape %s", input, labels)
  end
  local node = graph.node(NllLossBackward, x)
  if node then
    graph.save(node, x, target)
  end
  local result = tensor.new("nll_loss", {}, x.dtype)
  local total_weight = tensor.new("nll_loss", {}, x.dtype)
  tensor.use(tensor.packed("nll_loss", x), target, result, total_weight)
  if node then
    graph.save(node, total_weight)
  end
  return graph.attach(node, result)
end

--- Takes log-probabilities of shape [n, classes] and n labels.
---@type fun(x: Tensor, target: Tensor): Tensor
loss.nll_loss = autocast.wrap("nll_loss", autocast.widen, 1, nll_loss)

--- Takes scores of shape [n, classes] and n labels.
---@param x Tensor
---@param target Tensor
---@return Tensor
function loss.cross_entropy(x, target)
  local dtype = release.cross_entropy_keeps_dtype and tensor.check("cross_entropy", x).dtype or nil
  local result = loss.nll_loss(normalize.log_softmax(x, 1, dtype), target)
  tensor.use(x)
  return result
end

local MseLossBackward = {
  name = "MseLossBackward",
  backward = function(node)
    return node[1] and like_input(node), node[2] and like_input({ node[2] })
  end,
}

local function mse_loss(x, target)
  if not shapes.equal(x.shape, tensor.check("mse_loss", target).shape) then
    fail("mse_loss: shapes %s and %s differ", shapes.text(x.shape), shapes.text(target.shape))
  end
  local node = graph.node(MseLossBackward, x, target)
  if node then
    graph.save(node, x, target)
  end
  local squares = tensor.new_like("mse_loss", x)
  local mean = reduce.kernel("mse_loss", squares)
  tensor.use(x, target)
  -- The result is the tensor of squares, shrunk to a scalar with all its storage.
  return graph.attach(node, release.mse_loss_keeps_storage and tensor.alias(squares, {}) or mean)
end

---@type fun(x: Tensor, target: Tensor): Tensor
loss.mse_loss = autocast.wrap("mse_loss", autocast.widen, 2, mse_loss)

return loss

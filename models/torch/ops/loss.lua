-- Losses over classes, and what all losses share.
local autocast = require("torch.autocast")
local fail = require("fail")
local graph = require("torch.graph")
local normalize = require("torch.ops.normalize")
local release = require("release")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")
local words = require("words")

---@class LossOptions
---@field reduction? "mean"|"sum"|"none" "mean" by default
---@field label_smoothing? number for cross_entropy
---@field ignore_index? integer makes no difference to memory

local loss = {}

local OPTION_KEYS = { reduction = true, ignore_index = true }
local SMOOTHING_KEYS = { reduction = true, ignore_index = true, label_smoothing = true }

--- Checks a loss's options.
---@param options? LossOptions
---@return "mean"|"sum"|"none"
function loss.reduction(op, options)
  if options == nil then
    return "mean"
  elseif type(options) ~= "table" or options.storage then
    fail('%s takes two tensors and then options, as in { reduction = "sum" }', op)
  end
  words.check_keys(options, op == "cross_entropy" and SMOOTHING_KEYS or OPTION_KEYS, op)
  local reduction = options.reduction or "mean"
  if reduction ~= "mean" and reduction ~= "sum" and reduction ~= "none" then
    fail("%s: the reduction is mean, sum or none, not %s", op, tostring(reduction))
  end
  return reduction
end

---@param terms Tensor
---@return Tensor
function loss.reduce(terms, reduction)
  return reduction == "none" and terms or terms[reduction](terms)
end

local NllLossBackward = {
  name = "NllLossBackward",
  backward = function(node)
    local input = node[1].output
    return tensor.new("", input.shape, input.dtype)
  end,
}

local function check_labels(x, target)
  local expected = { x.shape[1], table.unpack(x.shape, 3) }
  if #x.shape < 2 or not shapes.equal(tensor.check("nll_loss", target).shape, expected) then
    local input, labels = shapes.text(x.shape), shapes.text(target.shape)
    fail("a loss over scores of shape %s can't take labels of shape %s", input, labels)
  elseif target.dtype.floating then
    fail("labels are whole numbers such as torch.int64, not %s", target.dtype.name)
  end
end

local nll_loss = autocast.wrap("nll_loss", autocast.widen, 1, function(x, target, reduction)
  check_labels(x, target)
  local node = graph.node(NllLossBackward, x)
  if node then
    graph.save(node, x, target)
  end
  local result = tensor.new("nll_loss", reduction == "none" and target.shape or {}, x.dtype)
  local total_weight = tensor.new("nll_loss", {}, x.dtype)
  tensor.use(tensor.packed("nll_loss", x), target, result, total_weight)
  if node then
    graph.save(node, total_weight)
  end
  return graph.attach(node, result)
end)

--- Takes log-probabilities of shape [n, classes, ...] and labels of shape [n, ...].
---@param x Tensor
---@param target Tensor
---@param options? LossOptions
---@return Tensor
function loss.nll_loss(x, target, options)
  return nll_loss(x, target, loss.reduction("nll_loss", options))
end

local function smoothed(log_probabilities, target, reduction)
  local plain = nll_loss(log_probabilities, target, reduction)
  local uniform = -log_probabilities:sum(1)
  local ignored = target:eq(-100)
  local total = loss.reduce(uniform:masked_fill_(ignored), reduction == "none" and "none" or "sum")
  total = reduction == "mean" and total / (~ignored):sum() or total
  local result = 0.9 * plain + total * 0.1
  tensor.use(log_probabilities, uniform, ignored, plain)
  return result
end

--- Takes scores of shape [n, classes, ...] and labels of shape [n, ...].
---@param x Tensor
---@param target Tensor
---@param options? LossOptions
---@return Tensor
function loss.cross_entropy(x, target, options)
  local reduction = loss.reduction("cross_entropy", options)
  local dtype = release.cross_entropy_keeps_dtype and tensor.check("cross_entropy", x).dtype or nil
  local compare = options and (options.label_smoothing or 0) ~= 0 and smoothed or nll_loss
  local result = compare(normalize.log_softmax(x, 1, dtype), target, reduction)
  tensor.use(x, target)
  return result
end

return loss

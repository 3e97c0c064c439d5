-- torch.nn.functional
local embedding = require("torch.ops.embedding")
local join = require("torch.ops.join")
local loss = require("torch.ops.loss")
local matmul = require("torch.ops.matmul")
local normalize = require("torch.ops.normalize")
local unary = require("torch.ops.unary")

return {
  linear = matmul.linear,
  embedding = embedding.embedding,
  pad = join.pad,
  relu = unary.relu,
  gelu = unary.gelu,
  silu = unary.silu,
  tanh = unary.tanh,
  sigmoid = unary.sigmoid,
  softmax = normalize.softmax,
  log_softmax = normalize.log_softmax,
  layer_norm = normalize.layer_norm,
  dropout = normalize.dropout,
  nll_loss = loss.nll_loss,
  cross_entropy = loss.cross_entropy,
  mse_loss = loss.mse_loss,
  scaled_dot_product_attention = function(...)
    return require("torch.attention").scaled_dot_product_attention(...)
  end,
}

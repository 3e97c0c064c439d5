-- MultiheadAttention and TransformerEncoderLayer, as PyTorch 2 runs them in training.
local fail = require("fail")
local release = require("release")
local sim = require("sim")
local torch = require("torch")
local words = require("words")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local ATTENTION_KEYS = words.set("dropout batch_first")
local LAYER_KEYS = words.set("dim_feedforward dropout activation batch_first norm_first")
local CALL_KEYS = words.set("attn_mask key_padding_mask need_weights is_causal")

---@class AttentionCall
---@field attn_mask? Tensor [queries, keys]
---@field key_padding_mask? Tensor [batch, keys]
---@field need_weights? boolean true by default, which rules the fused kernels out
---@field is_causal? boolean

local function checked(options, keys, what)
  words.check_keys(options or {}, keys, what)
  return options or {}
end

local function additive(mask, dtype)
  if not mask or mask.dtype.floating then
    return mask
  end
  return torch.zeros_like(mask, dtype):masked_fill_(mask)
end

---@overload fun(width: integer, heads: integer, options?: table): Module
local Attention = nn.module()

function Attention:init(width, heads, options)
  if math.type(width) ~= "integer" or math.type(heads) ~= "integer" or heads < 1 then
    fail("MultiheadAttention takes a width and a number of heads")
  elseif width % heads ~= 0 then
    fail("a width of %d can't be split into %d heads", width, heads)
  elseif not release.has_sdpa then
    sim.note("Assumes that nn.MultiheadAttention makes the same copies as in PyTorch 2.")
  end
  self.heads, self.options = heads, checked(options, ATTENTION_KEYS, "MultiheadAttention")
  self.in_proj_weight = nn.Parameter(3 * width, width)
  self.in_proj_bias = nn.Parameter(3 * width)
  self.out_proj = nn.Linear(width, width)
end

local function project_together(x, weight, bias, count)
  local packed = F.linear(x, weight, bias):unflatten(-1, { count, -1 })
  packed = packed:unsqueeze(0):transpose(0, -2):squeeze(-2):contiguous()
  return packed:select(0), packed:select(0), count == 3 and packed:select(0) or nil
end

function Attention:project(query, key, value)
  local weight, bias, width = self.in_proj_weight, self.in_proj_bias, query:size(-1)
  if query == key and key == value then
    return project_together(query, weight, bias, 3)
  end
  local sizes = key == value and { width, 2 * width } or width
  local weights, biases = { weight:split(sizes) }, { bias:split(sizes) }
  local projected = F.linear(query, weights[1], biases[1])
  if key == value then
    return projected, project_together(key, weights[2], biases[2], 2)
  end
  return projected, F.linear(key, weights[2], biases[2]), F.linear(value, weights[3], biases[3])
end

-- [length, batch, width] to [batch * heads, length, head width]
function Attention:split_heads(x)
  return hold(x):view(x:size(0), x:size(1) * self.heads, -1):transpose(0, 1)
end

function Attention:join_masks(mask, padding)
  mask = mask and mask:dim() == 2 and mask:unsqueeze(0) or mask
  if not padding then
    return mask
  end
  local batch, keys = padding:size()
  padding = padding:view(batch, 1, 1, keys):expand(-1, self.heads, -1, -1):reshape(-1, 1, keys)
  return mask and mask + hold(padding) or padding
end

function Attention:weigh(query, key, mask)
  local scaled, keys = hold(query * 0.1), key:transpose(-2, -1)
  local scores = mask and torch.baddbmm(mask, scaled, keys) or torch.bmm(scaled, keys)
  return hold(F.dropout(scores:softmax(-1), self.options.dropout or 0, self.training))
end

function Attention:attend_fused(query, key, value, mask, is_causal)
  local function by_batch(x)
    return x:view(-1, self.heads, x:size(1), x:size(2))
  end
  mask = mask and (mask:size(0) == 1 and mask:unsqueeze(0) or by_batch(mask))
  local dropout = self.training and self.options.dropout or 0
  local options = { attn_mask = mask, dropout_p = dropout, is_causal = is_causal and not mask }
  local output =
    F.scaled_dot_product_attention(by_batch(query), by_batch(key), by_batch(value), options)
  return output:permute(2, 0, 1, 3)
end

function Attention:sequence_first(query, key, value)
  if not self.options.batch_first then
    return query, key, value
  end
  local queries = query:transpose(1, 0)
  local keys = key == query and queries or key:transpose(1, 0)
  return queries, keys, value == key and keys or value:transpose(1, 0)
end

---@param call? AttentionCall
---@return Tensor output
---@return Tensor? weights averaged over the heads
function Attention:forward(query, key, value, call)
  call = checked(call, CALL_KEYS, "a call of MultiheadAttention")
  for _, x in ipairs({ query or false, key or false, value or false }) do
    if type(x) ~= "table" or not x.shape or x:dim() ~= 3 then
      fail("MultiheadAttention takes a query, a key and a value of three dimensions each")
    end
  end
  hold({ call.attn_mask or false, call.key_padding_mask or false })
  local padding = hold(additive(call.key_padding_mask, query.dtype))
  local mask = hold(additive(call.attn_mask, query.dtype))
  local is_fused = call.need_weights == false and release.has_sdpa
  local q, k, v = self:project(self:sequence_first(query, key, value))
  local length, batch, width = q:size()
  q, k, v = self:split_heads(q), self:split_heads(k), self:split_heads(v)
  mask = hold(self:join_masks((padding or not is_fused or not call.is_causal) and mask, padding))
  local weights = not is_fused and self:weigh(q, k, mask)
  local output = weights and torch.bmm(weights, v):transpose(0, 1)
    or self:attend_fused(q, k, v, mask or nil, call.is_causal)
  output = self.out_proj(output:contiguous():view(-1, width)):view(length, batch, width)
  weights = call.need_weights ~= false and weights:view(batch, self.heads, length, -1):mean(1)
  return self.options.batch_first and output:transpose(1, 0) or output, weights or nil
end

---@overload fun(width: integer, heads: integer, options?: table): Module
local Layer = nn.module()
Layer.is_layer = true

function Layer:init(width, heads, options)
  self.options = checked(options, LAYER_KEYS, "TransformerEncoderLayer")
  local inner, dropout = self.options.dim_feedforward or 2048, self.options.dropout or 0.1
  local attention_options = { dropout = dropout, batch_first = self.options.batch_first }
  self.self_attn = Attention(width, heads, attention_options)
  self.linear1 = nn.Linear(width, inner)
  self.dropout = nn.Dropout(dropout)
  self.linear2 = nn.Linear(inner, width)
  self.norm1, self.activation = nn.LayerNorm(width), F[self.options.activation or "relu"]
  self.norm2 = nn.LayerNorm(width)
end

function Layer:attend(x, call)
  return self.dropout((self.self_attn(x, x, x, call)))
end

function Layer:feed_forward(x)
  local output = self.linear2(self.dropout(self.activation(self.linear1(x))))
  torch.touch(x)
  return self.dropout(output)
end

---@param mask? Tensor [length, length]
---@param padding? Tensor [batch, length]
---@param is_causal? boolean
function Layer:forward(x, mask, padding, is_causal)
  local call = { need_weights = false, is_causal = is_causal }
  call.key_padding_mask = hold(additive(padding, x.dtype))
  call.attn_mask = hold(additive(mask, x.dtype))
  if self.options.norm_first then
    x = x + self:attend(self.norm1(x), call)
    return x + self:feed_forward(self.norm2(x))
  end
  x = self.norm1(x + self:attend(x, call))
  return self.norm2(hold(x) + self:feed_forward(x))
end

return { MultiheadAttention = Attention, TransformerEncoderLayer = Layer }

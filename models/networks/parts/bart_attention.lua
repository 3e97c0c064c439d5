-- The attention of BART and Pegasus. transformers has written it in three ways, and each copies and
-- keeps different tensors.
local fail = require("fail")
local release = require("release")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local Attention = nn.module()

function Attention:init(config, heads, layer, is_causal)
  if config.d_model % heads ~= 0 then
    fail("d_model of %d can't be split into %d attention heads", config.d_model, heads)
  end
  self.config, self.heads, self.layer, self.is_causal = config, heads, layer, is_causal
  self.head_width = config.d_model // heads
  for _, name in ipairs({ "k_proj", "v_proj", "q_proj", "out_proj" }) do
    self[name] = nn.Linear(config.d_model, config.d_model)
  end
end

function Attention:drop(weights)
  return F.dropout(weights, self.config.attention_dropout, self.training)
end

function Attention:split_heads(x)
  return x:view(x:size(0), -1, self.heads, self.head_width):transpose(1, 2)
end

local function cached(self, cache, encoded)
  return encoded and cache and cache[self.layer]
end

Attention.eager = torch.frame(function(self, query, key, value, mask)
  local scores = torch.matmul(query, key:transpose(2, 3)) * 0.125
  local weights = self:drop(F.softmax(mask and scores + mask or scores, -1))
  return torch.matmul(weights, value):transpose(1, 2):contiguous(), weights
end)

local FORWARDS = {}

-- Tensors are [batch, heads, length, head width], so a fused kernel can take them.
function FORWARDS:by_heads(x, mask, cache, encoded)
  local query = self:split_heads(self.q_proj(x))
  local key, value = table.unpack(cached(self, cache, encoded) or {})
  if not key then
    key = self:split_heads(self.k_proj(encoded or x))
    value = self:split_heads(self.v_proj(encoded or x))
    if cache then
      key, value = cache:update(self.layer, key, value)
    end
  end
  hold({ query, key, value })
  local output, weights
  if self.config.attention == "eager" then
    output, weights = self:eager(query, key, value, mask)
  else
    output = require("networks.parts.sdpa").attend(query, key, value, mask, {
      attention = self.config.attention,
      dropout_p = self.training and self.config.attention_dropout or 0,
      is_causal = self.is_causal,
    })
  end
  return self.out_proj(output:reshape(x.shape)), hold(weights)
end

-- Takes and gives [batch * heads, length, head width].
function Attention:attend_folded(query, key, value, mask, padding)
  local scores = torch.bmm(query, key:transpose(1, 2))
  local folded, _, queries, keys = scores.shape, scores:size()
  if mask then
    scores = (scores:view(-1, self.heads, queries, keys) + mask):view(folded)
  end
  if padding then
    local unfolded = scores:view(-1, self.heads, queries, keys)
    scores = unfolded:masked_fill(padding:view(-1, 1, 1, keys)):view(folded)
  end
  hold({ query, key, value })
  return torch.bmm(hold(self:drop(hold(F.softmax(scores, -1)))), value)
end

function Attention:packed_heads(x)
  local heads = self:split_heads(x):contiguous()
  torch.touch(x)
  return heads
end

-- The heads are copied apart and folded into the batch.
function FORWARDS:folded(x, mask, cache, encoded)
  local query = self.q_proj(x) * 0.125
  local key, value = table.unpack(cached(self, cache, encoded) or {})
  if not key then
    key = self:packed_heads(self.k_proj(encoded or x))
    value = self:packed_heads(self.v_proj(encoded or x))
    if cache then
      key, value = cache:update(self.layer, key, value)
    end
  end
  local batch, length = x:size()
  local folded = { batch * self.heads, -1, self.head_width }
  query = self:packed_heads(query):view(folded)
  local output = self:attend_folded(query, key:view(folded), value:view(folded), mask)
  output = output:view(batch, self.heads, length, -1):transpose(1, 2):reshape(x.shape)
  return self.out_proj(output), (encoded or self.is_causal) and { key, value } or nil
end

-- Tensors are [length, batch, width], which folds without a copy. A padding mask is boolean.
function FORWARDS:time_major(x, mask, cache, encoded)
  local function fold(projected)
    return projected:view(projected:size(0), -1, self.head_width):transpose(0, 1)
  end
  local query = self.q_proj(x) * 0.125
  local key, value = table.unpack(cached(self, cache, encoded) or {})
  if key then
    query = fold(query)
  else
    key, value = self.k_proj(encoded or x), self.v_proj(encoded or x)
    query, key, value = fold(query), fold(key), fold(value)
    if cache then
      hold(cache[self.layer])
      key, value = cache:update(self.layer, key, value)
    end
  end
  local is_padding = mask and mask.dtype == torch.bool
  local output = self:attend_folded(query, key, value, not is_padding and mask, is_padding and mask)
  output = self.out_proj(output:transpose(0, 1):contiguous():view(x.shape))
  return output, (encoded or self.is_causal) and { key, value } or nil
end

--- Returns the output, and whatever else the caller gets and so keeps alive.
---@param cache? Cache
---@param encoded? Tensor makes this cross-attention
function Attention:forward(x, mask, cache, encoded)
  return FORWARDS[release.bart_attention](self, x, mask, cache, encoded)
end

return Attention

-- How transformers calls the fused attention kernels, for every network.
local torch = require("torch")

local F = torch.nn.functional

local sdpa = {}

--- Gives each group of query heads its own copy of a key or value head.
---@param x Tensor [batch, heads, length, width]
---@param groups integer
---@return Tensor
function sdpa.repeat_heads(x, groups)
  if groups == 1 then
    return x
  end
  local batch, heads, length, width = x:size()
  local expanded = x:unsqueeze(2):expand(batch, heads, groups, length, width)
  return expanded:reshape(batch, heads * groups, length, width)
end

--- Takes [batch, heads, length, width], and gives [batch, length, heads, width].
---@type fun(q: Tensor, k: Tensor, v: Tensor, mask?: Tensor, options: AttentionOptions): Tensor
sdpa.attend = torch.frame(function(query, key, value, mask, options)
  if options.attention == "flash" then
    return require("networks.parts.flash")(query, key, value, mask, options)
  end
  local groups = query:size(1) // key:size(1)
  if mask then
    key = sdpa.repeat_heads(key, groups)
    value = sdpa.repeat_heads(value, groups)
  end
  torch.hold({ key, value })
  local output = F.scaled_dot_product_attention(query, key, value, {
    attn_mask = mask,
    dropout_p = options.dropout_p,
    is_causal = options.is_causal and not mask and query:size(2) > 1,
    enable_gqa = true,
  })
  return output:transpose(1, 2):contiguous()
end)

return sdpa

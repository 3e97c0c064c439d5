-- transformers' flash_attention_2. With a padding mask, each layer copies the real tokens out of
-- its queries, keys and values, and copies the result back among zeros. Packed sequences need
-- no copy.
local autocast = require("torch.autocast")
local flash_attn = require("torch.attention.flash_attn")
local flash_batch = require("networks.parts.flash_batch")
local release = require("release")
local sim = require("sim")
local torch = require("torch")

local hold = torch.hold

-- The indices of the tokens that aren't padding, and the cumulative lengths of the sequences.
local function locate_tokens(batch, length)
  if not flash_batch.padding_tokens then
    sim.note("Assumes almost no padding for flash attention to drop, which is its worst case.")
  end
  local places = torch.empty({ batch * length - (flash_batch.padding_tokens or 0) }, torch.int64)
  return hold(places), hold(torch.empty({ batch + 1 }, torch.int32))
end

local function unpad(x, places)
  local tokens = x:reshape(-1, x:size(2), x:size(3))
  -- The two ways differ in a few small requests of backward, which the worst case leaves out.
  if release.unpads_by_indexing and flash_batch.padding_tokens then
    return hold(tokens:index(places))
  end
  return hold(flash_attn.copy_rows("unpad", tokens, places:numel(), places))
end

local function attend_unpadded(query, key, value)
  local batch, queries, heads, width = query:size()
  local places, starts = locate_tokens(batch, key:size(1))
  local keys, values, key_starts = unpad(key, places), unpad(value, places), starts
  if queries ~= key:size(1) then
    places, starts = locate_tokens(batch, queries)
  end
  local tokens = queries == 1 and query:squeeze(1) or unpad(query, places)
  local output = hold(flash_attn.attend_unpadded(tokens, keys, values, starts, key_starts))
  return flash_attn.copy_rows("pad", output, batch * queries, places):view(batch, -1, heads, width)
end

local function end_to_end(x)
  return hold(x:reshape(-1, x:size(2), x:size(3)))
end

local function attend_joined(query, key, value)
  local queries, keys, values = end_to_end(query), end_to_end(key), end_to_end(value)
  local starts = hold(torch.empty({ flash_batch.starts }, torch.int32))
  return flash_attn.attend_unpadded(queries, keys, values, starts, starts):view(query:size())
end

-- Rotary embeddings and norms may have left the queries in fp32, but the kernel takes only half
-- precision.
local function prepared(x, dtype)
  return hold(x:transpose(1, 2):to(dtype or x.dtype))
end

--- Takes [batch, heads, length, width], and gives [batch, length, heads, width].
---@type fun(q: Tensor, k: Tensor, v: Tensor, padding?: Tensor, options: AttentionOptions): Tensor
return torch.frame(function(query, key, value, padding, options)
  local dtype = query.dtype == torch.float32 and autocast.dtype or nil
  query = prepared(query, dtype)
  key = prepared(key, dtype)
  value = prepared(value, dtype)
  if padding then
    return attend_unpadded(query, key, value)
  elseif flash_batch.starts then
    return attend_joined(query, key, value)
  end
  return flash_attn.attend(query, key, value, (options.dropout_p or 0) > 0)
end)

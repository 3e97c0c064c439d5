-- BERT's encoder in transformers 4, whose attention and masks are its own.
local masks = require("networks.parts.masks")
local sim = require("sim")
local torch = require("torch")

local F, hold = torch.nn.functional, torch.hold

local function slice_token_types(Embeddings)
  Embeddings.numbered_positions_come_last = false

  function Embeddings:token_types_for(ids)
    return self.token_type_ids:slice(1, 0, ids:size(1)):expand(ids:size())
  end

  function Embeddings:add_to(words, positions, token_types)
    local x = words + hold(self.token_type_embeddings(token_types))
    return x:add_(hold(self.position_embeddings(positions)))
  end
end

local function write_out_attention(SelfAttention)
  function SelfAttention:eager(query, key, value, mask)
    local scores = torch.matmul(query, key:transpose(-1, -2)) / 8
    local weights = hold(self.dropout(hold(scores + mask):softmax(-1)))
    local context = torch.matmul(weights, value):transpose(1, 2):contiguous()
    return context, weights
  end

  function SelfAttention:sdpa(query, key, value, mask)
    local options = { attn_mask = mask, dropout_p = self.training and self.dropout.p or 0 }
    return F.scaled_dot_product_attention(query, key, value, options):transpose(1, 2)
  end

  function SelfAttention:forward(x, mask)
    local query, key, value = self:project(x)
    local context, weights = self[self.config.attention](self, query, key, value, mask)
    return context:reshape(x.shape), weights
  end
end

-- From [batch, keys] to an additive mask of [batch, 1, queries, keys].
local whole_mask = torch.frame(function(padding, dtype)
  local batch, length = padding:size()
  torch.touch(padding:eq(1):all())
  if padding.is_all_ones then
    return nil
  end
  local expanded = padding:view(batch, 1, 1, length):expand(batch, 1, length, length)
  local inverted = 1 - hold(expanded:to(dtype))
  return inverted:masked_fill(inverted:bool())
end)

local function mask(self, ids, padding)
  local dtype = self.embeddings.word_embeddings.weight.dtype
  local given = padding or hold(masks.ones(ids.shape))
  if self.config.attention == "eager" then
    return masks.additive(given, dtype)
  elseif not padding and not given.is_all_ones then
    sim.note(
      "Assumes that BERT gives SDPA an attention mask even when nothing is padded. On a real GPU "
        .. "transformers drops a mask that has no padding, and needs a little less."
    )
  end
  return whole_mask(given, dtype)
end

-- To warn of a missing mask, transformers looks for the padding token at both ends of each row.
local function look_for_padding(ids)
  local columns = torch.empty({ 2 }, torch.int64)
  local ends = torch.empty({ ids:size(0), 2 }, torch.int64)
  torch.touch(columns)
  torch.touch(ends:eq(0):any(), ends)
end

local function embed_and_mask(self, ids, padding)
  if not padding then
    look_for_padding(ids)
  end
  local x = hold(self.embeddings(ids, hold(self.embeddings:token_types_for(ids))))
  return x, self:mask(ids, padding)
end

return function(classes)
  slice_token_types(classes.Embeddings)
  write_out_attention(classes.SelfAttention)
  classes.Layer.returns_weights = true
  classes.Model.mask, classes.Model.embed_and_mask = mask, embed_and_mask
end

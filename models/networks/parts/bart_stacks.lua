-- The encoder and the decoder of BART and Pegasus: embeddings, masks and a list of layers.
local fail = require("fail")
local layers = require("networks.parts.bart_layers")
local masks = require("networks.parts.seq2seq_masks")
local release = require("release")
local sim = require("sim")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local LEARNED_POSITIONS_OFFSET = 2

local function is_time_major()
  return release.bart_attention == "time_major"
end

local Stack = nn.module()

function Stack:init(config, embed_tokens, Layer, count)
  local rows = config.max_position_embeddings
  self.config = config
  self.embed_tokens = embed_tokens
  if config.static_positions then
    self.embed_positions = nn.Embedding(rows, config.d_model):requires_grad_(false)
  else
    self.embed_positions = nn.Embedding(rows + LEARNED_POSITIONS_OFFSET, config.d_model)
  end
  self.layers = nn.ModuleList(count, function(layer)
    return Layer(config, layer)
  end)
  self[config.norms_first and "layer_norm" or "layernorm_embedding"] = nn.LayerNorm(config.d_model)
end

function Stack:embed(ids, cached)
  local length, most = ids:size(1) + cached, self.config.max_position_embeddings
  if length > most then
    fail("a length of %d is more than the model's max_position_embeddings of %d", length, most)
  end
  return self.embed_tokens(ids) * 1.0
end

Stack.look_up_positions = torch.frame(function(self, positions)
  return self.embed_positions(self.config.static_positions and positions or positions + 2)
end)

function Stack:enter(x)
  x = self.layernorm_embedding and self.layernorm_embedding(x) or x
  x = F.dropout(x, self.config.dropout, self.training)
  return is_time_major() and x:transpose(0, 1) or x
end

-- What a layer returns beside its output lives until the next layer has returned.
function Stack:run_layers(x, ...)
  local extras, previous
  for _, layer in ipairs(self.layers) do
    x, extras = layer(x, ...)
    torch.touch(previous)
    previous = extras
  end
  hold({ not is_time_major() and x, extras })
  x = self.layer_norm and self.layer_norm(x) or x
  return is_time_major() and x:transpose(0, 1) or x
end

function Stack:padding_mask(padding, dtype, queries)
  if padding and self.config.attention == "sdpa" then
    masks.inspect(padding)
  elseif self.config.attention == "flash" then
    return padding
  end
  return hold(padding and masks.expanded(padding, dtype, queries))
end

local Encoder = nn.module(Stack)

function Encoder:init(config, embed_tokens)
  Stack.init(self, config, embed_tokens, layers.Encoder, config.encoder_layers)
end

function Encoder:forward(ids, padding)
  local mask = hold(is_time_major() and padding and padding:eq(0) or nil)
  local embedded, positions = hold(self:embed(ids, 0)), torch.arange(ids:size(1))
  if release.bart_repeats_positions and not self.config.static_positions then
    positions = positions:expand(ids.shape)
  end
  local x = self:enter(embedded + hold(self:look_up_positions(positions)))
  return self:run_layers(x, mask or self:padding_mask(padding, embedded.dtype, ids:size(1)))
end

local Decoder = nn.module(Stack)

function Decoder:init(config, embed_tokens)
  Stack.init(self, config, embed_tokens, layers.Decoder, config.decoder_layers)
end

function Decoder:causal_mask(embedded, positions, cached)
  local dtype, batch, queries = embedded.dtype, embedded:size()
  if not positions then -- it is built on the host
    return queries > 1 and torch.empty({ batch, 1, queries, cached + queries }, dtype) or nil
  end
  local ones = torch.ones({ batch, cached + queries })
  hold(self.config.static_positions and ones)
  if self.config.attention == "eager" then
    return masks.causal(ones, positions, dtype)
  elseif self.config.attention == "flash" then
    return nil
  end
  sim.note(
    "Assumes that the decoder gives SDPA a causal mask, as the reference does. On a real GPU "
      .. "transformers drops it when the targets have no mask, and needs a little less."
  )
  masks.inspect(ones)
  local mask = masks.open_empty_rows(masks.causal(ones, positions, dtype))
  torch.touch(ones)
  return mask
end

function Decoder:forward_time_major(ids, encoded, padding, cache, mask)
  local cross_mask = hold(padding and padding:eq(0))
  local positions = hold(self:look_up_positions(torch.arange(ids:size(1))))
  local x = self:enter(self:embed(ids, cache and cache:length() or 0):add_(positions))
  return self:run_layers(x, mask, encoded:transpose(0, 1), cross_mask, cache)
end

---@param mask? Tensor in transformers 3 the caller builds the causal mask
function Decoder:forward(ids, encoded, padding, cache, mask)
  if is_time_major() then
    return self:forward_time_major(ids, encoded, padding, cache, mask)
  end
  local length, cached = ids:size(1), cache and cache:length() or 0
  local embedded = hold(self:embed(ids, cached))
  local positions = hold(release.passes_positions and torch.arange(length) or nil)
  mask = hold(self:causal_mask(embedded, positions, cached))
  local cross_mask = self:padding_mask(padding, embedded.dtype, length)
  if positions and not self.config.static_positions then
    positions = positions:unsqueeze(0)
  end
  local x = self:enter(embedded + hold(self:look_up_positions(positions or torch.arange(length))))
  return self:run_layers(x, mask, encoded, cross_mask, cache)
end

return { Encoder = Encoder, Decoder = Decoder }

-- T5, as T5ForConditionalGeneration in transformers. Version 1.1 and Flan-T5 differ in their
-- config: a gated feed-forward, and an output layer of its own.
local Attention = require("networks.parts.t5_attention")
local activation = require("networks.parts.activations")
local fail = require("fail")
local losses = require("networks.parts.losses")
local masks = require("networks.parts.masks")
local new_cache = require("networks.parts.pair_cache")
local release = require("release")
local seq2seq_masks = require("networks.parts.seq2seq_masks")
local sim = require("sim")
local torch = require("torch")

local nn, hold = torch.nn, torch.hold

local NO_BIAS = { bias = false }

local LayerNorm = nn.module()

function LayerNorm:init(config)
  self.weight = nn.Parameter(config.d_model)
end

function LayerNorm:forward(x)
  local variance = hold(x:float():pow(2):mean(-1, true))
  x = release.t5_norm_divides and x / torch.sqrt(variance + 1e-6)
    or x * torch.rsqrt(variance + 1e-6)
  return self.weight * (self.weight.dtype.size == 2 and x:to(self.weight.dtype) or x)
end

local Dense = nn.module()

function Dense:init(config)
  local gate = config.feed_forward_proj:match("^gated%-(.*)")
  if gate and not release.t5_has_gates then
    sim.note(
      ("transformers %s has no gated T5, so a later one's is assumed."):format(release.transformers)
    )
  end
  if gate then
    self.wi_0 = nn.Linear(config.d_model, config.d_ff, NO_BIAS)
    self.wi_1 = nn.Linear(config.d_model, config.d_ff, NO_BIAS)
  else
    self.wi = nn.Linear(config.d_model, config.d_ff, NO_BIAS)
  end
  self.wo = nn.Linear(config.d_ff, config.d_model, NO_BIAS)
  self.dropout = nn.Dropout(config.dropout_rate)
  local implied = gate == "gelu" and "gelu_new" or gate or config.feed_forward_proj
  self.act = activation(config.dense_act_fn ~= "" and config.dense_act_fn or implied)
end

function Dense:forward(x)
  x = self.wi and self.act(self.wi(x)) or hold(self.act(self.wi_0(x))) * hold(self.wi_1(x))
  x = self.dropout(x)
  return self.wo(release.t5_casts_to_weight and x:to(self.wo.weight.dtype) or x)
end

local FeedForward = nn.module()

function FeedForward:init(config)
  self.DenseReluDense = Dense(config)
  self.layer_norm = LayerNorm(config)
  self.dropout = nn.Dropout(config.dropout_rate)
end

function FeedForward:forward(x)
  local normed = self.layer_norm(x)
  hold(release.t5_keeps_locals and normed)
  return x + self.dropout(hold(self.DenseReluDense(normed)))
end

local AttentionLayer = nn.module()

function AttentionLayer:init(config, name, place)
  self.attention_name = name
  self[name] = Attention(config, place)
  self.layer_norm = LayerNorm(config)
  self.dropout = nn.Dropout(config.dropout_rate)
end

function AttentionLayer:forward(x, ...)
  local attended, bias = self[self.attention_name](hold(self.layer_norm(x)), ...)
  return x + self.dropout(hold(attended)), bias
end

local Block = nn.module()
Block.is_layer = true

function Block:init(config, layer, is_decoder)
  local function place(has_positions)
    return { layer = layer, is_decoder = is_decoder, has_positions = has_positions and layer == 1 }
  end
  local layers = { AttentionLayer(config, "SelfAttention", place(true)) }
  if is_decoder then
    layers[2] = AttentionLayer(config, "EncDecAttention", place(release.t5_cross_has_positions))
  end
  layers[#layers + 1] = FeedForward(config)
  self.layer = nn.ModuleList(layers)
end

function Block:forward(x, mask, bias, encoded, cross_mask, cross_bias, context)
  x, bias = self.layer[1](x, mask, bias, context)
  hold(bias)
  if not encoded then
    return self.layer[2](x), bias
  end
  local length = context.positions and context.positions:select(0) + 1
  x, cross_bias = self.layer[2](hold(x), cross_mask, cross_bias, context, encoded)
  torch.touch(length)
  hold(cross_bias)
  return self.layer[3](x), bias, cross_bias
end

local Stack = nn.module()

function Stack:init(config, embed_tokens, is_decoder)
  local count = is_decoder and config.num_decoder_layers or config.num_layers
  self.embed_tokens = embed_tokens
  self.block = nn.ModuleList(count, function(layer)
    return Block(config, layer, is_decoder)
  end)
  self.final_layer_norm = LayerNorm(config)
  self.dropout = nn.Dropout(config.dropout_rate)
end

local function decoder_masks(embedded, context, encoded, padding)
  local dtype, batch, queries = embedded.dtype, embedded:size()
  local ones = hold(torch.ones({ batch, context.length }))
  local mask = context.positions and seq2seq_masks.causal(ones, context.positions, dtype)
  padding = hold(padding or torch.ones({ batch, encoded:size(1) }, torch.int64))
  mask = mask or seq2seq_masks.causal_by_product(ones, queries, dtype)
  return hold(mask), hold(masks.additive(padding, dtype))
end

-- The padding is always that of the source.
function Stack:forward(ids, padding, encoded, cache)
  local embedded, length = hold(self.embed_tokens(ids)), ids:size(1)
  local context = { cache = cache, length = length + (cache and cache:length() or 0) }
  context.positions = hold(release.passes_positions and torch.arange(length) or nil)
  local mask, cross_mask, bias, cross_bias
  if encoded then
    mask, cross_mask = decoder_masks(embedded, context, encoded, padding)
  else
    mask = hold(masks.additive(hold(padding or torch.ones(ids.shape)), embedded.dtype))
  end
  local x = self.dropout(embedded)
  for _, block in ipairs(self.block) do
    x, bias, cross_bias = block(x, mask, bias, encoded, cross_mask, cross_bias, context)
  end
  hold({ x, bias, cross_bias })
  return self.dropout(self.final_layer_norm(x))
end

local T5 = nn.module()
T5.task = "seq2seq"

function T5:init(config)
  local layers = config.num_decoder_layers
  if layers and (math.type(layers) ~= "integer" or layers < 1) then
    fail("'num_decoder_layers' must be a whole number from 1 or null, not %s", tostring(layers))
  end
  self.config = config
  self.shared = nn.Embedding(config.vocab_size, config.d_model)
  self.encoder = Stack(config, self.shared, false)
  self.decoder = Stack(config, self.shared, true)
  self.lm_head = nn.Linear(config.d_model, config.vocab_size, NO_BIAS)
  if config.tie_word_embeddings then
    self.lm_head.weight = self.shared.weight
  end
end

---@param batch Batch
---@return Tensor
function T5:encode(batch)
  return self.encoder(batch.input_ids, batch.attention_mask)
end

---@param batch Batch
---@return Outputs
function T5:forward(batch)
  local cache = hold(batch.cache or self.config.use_cache and new_cache() or nil)
  local encoded = hold(batch.encoder_states or self:encode(batch))
  local hidden = hold(self.decoder(batch.decoder_input_ids, batch.attention_mask, encoded, cache))
  if self.config.tie_word_embeddings or release.t5_always_scales then
    hidden = hold(hidden * 0.04)
  end
  local logits = hold(self.lm_head(hidden))
  local loss = batch.labels and losses.per_token(logits, batch.labels)
  return { loss = loss, logits = logits, cache = cache, encoder_states = encoded }
end

---@type Architecture
return {
  build = T5,
  attentions = { "eager" },
  aliases = {
    hidden_size = "d_model",
    num_attention_heads = "num_heads",
    num_hidden_layers = "num_layers",
    head_dim = "d_kv",
  },
  defaults = {
    vocab_size = 32128,
    d_model = 512,
    d_kv = 64,
    d_ff = 2048,
    num_layers = 6,
    num_decoder_layers = false,
    num_heads = 8,
    relative_attention_num_buckets = 32,
    dropout_rate = 0.1,
    feed_forward_proj = "relu",
    dense_act_fn = "",
    tie_word_embeddings = true,
  },
}

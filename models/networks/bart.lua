-- BART, as BartForConditionalGeneration in transformers.
local losses = require("networks.parts.losses")
local release = require("release")
local stacks = require("networks.parts.bart_stacks")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local Model = nn.module()

function Model:init(config)
  self.shared = nn.Embedding(config.vocab_size, config.d_model)
  self.encoder = stacks.Encoder(config, self.shared)
  self.decoder = stacks.Decoder(config, self.shared)
end

-- The targets are searched for padding, and taken to have none.
local function early_causal_mask(ids, dtype)
  ids:eq(1):any()
  return torch.empty({ ids:size(1), ids:size(1) }, dtype)
end

function Model:forward(batch)
  local ids, padding, mask = batch.decoder_input_ids, batch.attention_mask, nil
  if release.bart_attention == "time_major" and not batch.cache then
    mask = hold(early_causal_mask(ids, self.shared.weight.dtype))
  end
  local encoded = batch.encoder_states or self.encoder(batch.input_ids, padding)
  return self.decoder(ids, encoded, padding, batch.cache, mask), encoded
end

local BART = nn.module()
BART.task = "seq2seq"

function BART:init(config)
  self.config = config
  self.updates_cache_in_place = release.bart_attention == "time_major"
  self.keeps_cross_cache = release.bart_attention == "folded"
  self.model = Model(config)
  -- BART's stacks have embeddings of their own around the shared weight, and Pegasus's don't.
  self.bypasses_input_embeddings = not config.static_positions
  self.final_logits_bias = nn.Buffer({ 1, config.vocab_size })
  if release.bart_has_lm_head then
    self.lm_head = nn.Linear(config.d_model, config.vocab_size, { bias = false })
  end
  if self.lm_head and config.tie_word_embeddings then
    self.lm_head.weight = self.model.shared.weight
  end
end

---@param batch Batch
---@return Tensor
function BART:encode(batch)
  return self.model.encoder(batch.input_ids, batch.attention_mask)
end

--- With labels it keeps no cache, whatever the config says.
---@param batch Batch
---@return Outputs
function BART:forward(batch)
  local hidden, encoded = self.model(batch)
  hold({ hidden, encoded })
  local logits = self.lm_head and self.lm_head(hidden) + self.final_logits_bias
    or F.linear(hidden, self.model.shared.weight, self.final_logits_bias)
  local loss = batch.labels and losses.per_token(hold(logits), batch.labels)
  return { loss = loss, logits = logits, cache = batch.cache, encoder_states = encoded }
end

---@type Architecture
return {
  build = BART,
  attentions = { "sdpa", "eager", "flash" },
  aliases = { hidden_size = "d_model", num_attention_heads = "encoder_attention_heads" },
  defaults = {
    vocab_size = 50265,
    max_position_embeddings = 1024,
    d_model = 1024,
    encoder_layers = 12,
    encoder_ffn_dim = 4096,
    encoder_attention_heads = 16,
    decoder_layers = 12,
    decoder_ffn_dim = 4096,
    decoder_attention_heads = 16,
    activation_function = "gelu",
    dropout = 0.1,
    attention_dropout = 0.0,
    activation_dropout = 0.0,
    tie_word_embeddings = true,
  },
}

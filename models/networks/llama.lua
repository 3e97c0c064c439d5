-- Llama, as LlamaForCausalLM in transformers, with the sliding window that its relatives have. A
-- relative subclasses those of `classes` that differ and passes them to `build`, as qwen2.lua does.
local activation = require("networks.parts.activations")
local attend = require("networks.parts.attend")
local fail = require("fail")
local heads = require("networks.parts.heads")
local indexing = require("networks.parts.indexing")
local legacy = require("networks.legacy")
local losses = require("networks.parts.losses")
local masks = require("networks.parts.masks")
local new_cache = require("networks.parts.cache")
local release = require("release")
local rotary = require("networks.parts.rotary")
local sdpa = require("networks.parts.sdpa")
local sim = require("sim")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local RMSNorm = nn.module()

function RMSNorm:init(width)
  self.weight = nn.Parameter(width)
end

function RMSNorm:forward(x)
  local wide = x:float()
  local variance = hold(wide:pow(2):mean(-1, true))
  local normed = hold(wide * torch.rsqrt(variance + 1e-6))
  return self.weight * normed:to(x.dtype)
end

local MLP = nn.module()

function MLP:init(config)
  local width, inner = config.hidden_size, config.intermediate_size
  local options = { bias = config.mlp_bias or false }
  self.gate_proj = nn.Linear(width, inner, options)
  self.up_proj = nn.Linear(width, inner, options)
  self.down_proj = nn.Linear(inner, width, options)
  self.act_fn = activation(config.hidden_act)
end

function MLP:forward(x)
  return self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))
end

local function is_sliding(config, layer)
  if config.sliding_layers then
    return config.sliding_layers[layer]
  end
  return config.sliding_window and layer > (config.max_window_layers or 0)
end

local Attention = nn.module()
Attention.is_causal = true

function Attention:init(config, layer)
  local width, options = config.hidden_size, { bias = config.attention_bias or false }
  local query_width = config.num_attention_heads * config.head_dim
  local key_width = config.num_key_value_heads * config.head_dim
  self.config, self.layer = config, layer
  self.q_proj = nn.Linear(width, query_width, options)
  self.k_proj = nn.Linear(width, key_width, options)
  self.v_proj = nn.Linear(width, key_width, options)
  self.o_proj = nn.Linear(query_width, width, options)
end

function Attention.scores(_, query, key) -- [batch, heads, queries, keys]
  return torch.matmul(query, key:transpose(2, 3)) * 1.0
end

Attention.eager = torch.frame(function(self, query, key, value, mask)
  local groups = query:size(1) // key:size(1)
  key, value = hold(sdpa.repeat_heads(key, groups)), hold(sdpa.repeat_heads(value, groups))
  local scores = self:scores(query, key) + mask
  local weights = scores:softmax(-1, torch.float32):to(query.dtype)
  torch.touch(scores)
  weights = F.dropout(weights, self.config.attention_dropout, self.training)
  return torch.matmul(weights, value):transpose(1, 2):contiguous(), weights
end)

-- The queries, keys and values, each [batch, heads, length, head width].
function Attention:project(x)
  local batch, length = x:size()
  local function split(projection)
    return projection(x):view(batch, length, -1, self.config.head_dim):transpose(1, 2)
  end
  return split(self.q_proj), split(self.k_proj), split(self.v_proj)
end

function Attention:rotate(query, key, context)
  return rotary.apply(query, key, context.cos, context.sin)
end

function Attention:output(x)
  return self.o_proj(x)
end

function Attention:forward(x, context, cache)
  local config, batch, length = self.config, x:size()
  local query, key, value = self:project(x)
  query, key = self:rotate(query, key, context)
  local earlier = cache and cache[self.layer]
  if cache then
    key, value = cache:update(self.layer, key, value)
  end
  if cache and is_sliding(config, self.layer) then
    cache:keep_last(self.layer, config.sliding_window - 1)
    torch.touch(earlier)
  end
  hold({ query, key, value })
  local output, weights = attend(self, query, key, value, context.mask, config.attention_dropout)
  return self:output(output:reshape(batch, length, -1)), weights
end

local DecoderLayer = nn.module()
DecoderLayer.is_layer = true

function DecoderLayer:init(config, layer)
  local classes = config.classes
  self.self_attn = classes.Attention(config, layer)
  self.mlp = classes.MLP(config)
  self.input_layernorm = classes.RMSNorm(config.hidden_size)
  self.post_attention_layernorm = classes.RMSNorm(config.hidden_size)
end

function DecoderLayer:forward(x, context, cache)
  local attended, weights = self.self_attn(self.input_layernorm(x), context, cache)
  hold(weights)
  x = x + attended
  return x + self.mlp(self.post_attention_layernorm(x))
end

local Model = nn.module()
Model.norm_name = "norm"

function Model:init(config)
  self.config = config
  self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
  self.layers = nn.ModuleList(config.num_hidden_layers, function(layer)
    return config.classes.DecoderLayer(config, layer)
  end)
  self[self.norm_name] = config.classes.RMSNorm(config.hidden_size)
  self.rotary_emb = config.classes.Rotary(config.rotary_dim or config.head_dim)
end

function Model:mask_for(layer, window, x, positions, padding, cache, is_packed)
  local keys = x:size(1) + (cache and cache:length(layer) or 0)
  local request = masks.request(self.config.attention, x, padding, keys)
  request.positions, request.is_packed = positions, is_packed
  request.has_cache, request.window = cache ~= nil, window
  return hold(masks.causal(request))
end

-- The layers' keyword arguments. The tensors are also listed by position, since `hold` and a
-- checkpoint keep alive only the items of a list.
local function context_of(mask, positions, cos, sin)
  return { positions, cos, sin, mask, mask = mask, cos = cos, sin = sin }
end

local function first_layer(config, slides)
  for layer = 1, config.num_hidden_layers do
    if (is_sliding(config, layer) or false) == slides then
      return layer
    end
  end
end

-- A model that can mix both kinds of layer builds the full mask even if no layer uses it.
function Model:masks(...)
  local config, sliding_layer = self.config, first_layer(self.config, true)
  local can_mix = config.sliding_layers or config.max_window_layers
  local full = (can_mix or not sliding_layer)
    and self:mask_for(first_layer(config, false) or 1, nil, ...)
  return full or nil, sliding_layer and self:mask_for(sliding_layer, config.sliding_window, ...)
end

function Model:run_layers(x, full, sliding, cache)
  for index, layer in ipairs(self.layers) do
    x = layer(x, is_sliding(self.config, index) and sliding or full, cache)
  end
  return self[self.norm_name](x)
end

-- The input of the first layer. The embeddings' name keeps them alive.
function Model.first_hidden(_, embeddings)
  return hold(embeddings)
end

function Model:forward(ids, padding, cache, position_ids)
  local x = self.embed_tokens(ids)
  local positions = hold(masks.positions(ids:size(1), position_ids))
  local full_mask, sliding_mask = self:masks(x, positions, padding, cache, position_ids ~= nil)
  x = self:first_hidden(x)
  local cos, sin = self.rotary_emb(x, position_ids or positions)
  local full = hold(context_of(full_mask, positions, cos, sin))
  local sliding = context_of(sliding_mask, positions, cos, sin)
  return self:run_layers(x, full, sliding, cache)
end

local function complete_config(config)
  local count = config.num_attention_heads
  for _, key in ipairs({ "head_dim", "num_key_value_heads", "sliding_window" }) do
    if config[key] and (math.type(config[key]) ~= "integer" or config[key] < 1) then
      fail("'%s' must be a whole number from 1 or null, not %s", key, config[key])
    end
  end
  config.num_key_value_heads = config.num_key_value_heads or count
  config.head_dim = config.head_dim or config.hidden_size // count
  if count % config.num_key_value_heads ~= 0 then
    local message = "num_attention_heads of %d isn't a multiple of num_key_value_heads of %d"
    fail(message, count, config.num_key_value_heads)
  elseif config.head_dim == 0 or config.head_dim % 2 ~= 0 then
    fail("head_dim is %d, but rotary embeddings need an even number", config.head_dim)
  end
end

local IS_SLIDING = { sliding_attention = true, full_attention = false }

-- Which layers have the sliding window, if the config's layer_types says so.
local function sliding_layers(config)
  local types, slides = config.layer_types or {}, {}
  if not next(types) or not release.has_layer_types then
    return nil
  end
  for layer = 1, config.num_hidden_layers do
    slides[layer] = IS_SLIDING[types[layer] or ""]
    if slides[layer] == nil then
      fail("'layer_types' must have sliding_attention or full_attention for layer %d", layer - 1)
    elseif slides[layer] and not config.sliding_window then
      fail("'layer_types' has sliding_attention, but the config has no sliding window in use")
    end
  end
  return slides
end

--- Without layer_types, every so many layers one has no window.
---@param config table
---@param period integer
local function alternate_windows(config, period)
  if next(config.layer_types) then
    return
  end
  config.layer_types = {}
  for layer = 1, config.num_hidden_layers do
    config.layer_types[layer] = layer % period == 0 and "full_attention" or "sliding_attention"
  end
end

local CausalLM = nn.module()
CausalLM.task, CausalLM.accepts_loss_kwargs = "causal", true

function CausalLM:init(config)
  self.config = config
  self.model = config.classes.Model(config)
  self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, { bias = false })
  if config.tie_word_embeddings then
    self.lm_head.weight = self.model.embed_tokens.weight
  end
end

function CausalLM:logits(hidden)
  return self.lm_head(hidden)
end

function CausalLM:loss_and_logits(logits, batch)
  return losses.next_token(hold(logits), batch.labels, batch.num_items_in_batch), logits
end

---@param batch Batch
---@return Outputs
function CausalLM:forward(batch)
  local cache = hold(batch.cache or self.config.use_cache and new_cache() or nil)
  local hidden = hold(self.model(batch.input_ids, batch.attention_mask, cache, batch.position_ids))
  local logits, loss = self:logits(indexing.last_positions(hidden, batch.logits_to_keep)), nil
  if batch.labels then
    loss, logits = self:loss_and_logits(logits, batch)
  end
  hold(logits)
  return { loss = loss, logits = logits, cache = cache }
end

local CLASSES = {
  RMSNorm = RMSNorm,
  Rotary = rotary.Embedding,
  MLP = MLP,
  Attention = Attention,
  DecoderLayer = DecoderLayer,
  Model = Model,
  CausalLM = CausalLM,
}

legacy.override("llama", CLASSES)

---@param config table
---@param subclasses? table<string, table> used in place of Llama's classes of the same names
---@return Module
local function build(config, subclasses)
  complete_config(config)
  config.sliding_layers = config.sliding_layers or sliding_layers(config)
  if not release.has_llama then
    local sentence = "transformers %s has no Llama, so that of a later version is assumed."
    sim.note(sentence:format(release.transformers))
  end
  config.classes = setmetatable(subclasses or {}, { __index = CLASSES })
  local Head = heads.of(config)
  if not Head then
    return config.classes.CausalLM(config)
  end
  return Head(config, {
    name = "model",
    module = config.classes.Model(config),
    width = config.hidden_size,
    token_head = "score",
    upcasts = true,
    accepts_loss_kwargs = true,
  })
end

---@type Architecture
return {
  build = build,
  alternate_windows = alternate_windows,
  classes = CLASSES,
  context = context_of,
  attentions = { "sdpa", "eager", "flash" },
  defaults = {
    vocab_size = 32000,
    hidden_size = 4096,
    intermediate_size = 11008,
    num_hidden_layers = 32,
    num_attention_heads = 32,
    num_key_value_heads = false,
    head_dim = false,
    hidden_act = "silu",
    attention_bias = false,
    attention_dropout = 0.0,
    mlp_bias = false,
    pretraining_tp = 1,
    tie_word_embeddings = false,
  },
}

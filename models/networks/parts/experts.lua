-- A mixture of experts in place of a layer's MLP. All experts' weights are in two tensors, and the
-- tokens are sorted by expert for a grouped product. So no size depends on the routing.
local activation = require("networks.parts.activations")
local balancing_loss = require("networks.parts.balancing_loss")
local fail = require("fail")
local grouped_linear = require("networks.parts.grouped_linear")
local legacy = require("networks.legacy")
local llama = require("networks.llama")
local sim = require("sim")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local WEIGHTED_CHUNK_BYTES = 256 * sim.MiB
local GROUPED = { auto = true, grouped_mm = true }

-- LoRA may set a function that computes a weight, as torch.nn.utils.parametrize does.
local function weight_of(module, key)
  local compute = module.parametrizations[key]
  return compute and hold(compute()) or module[key]
end

local Router = nn.module()
Router.fused_layers = { { "gate", parameter = "weight" } }

function Router:init(config)
  self.config, self.parametrizations = config, {}
  self.weight = nn.Parameter(config.num_experts, config.hidden_size)
end

function Router:probabilities(logits)
  return logits:softmax(-1, torch.float32)
end

function Router:as_weights(scores, logits)
  return scores:to(logits.dtype)
end

function Router:forward(x)
  local logits = hold(F.linear(x, weight_of(self, "weight")))
  local scores, chosen = hold(self:probabilities(logits)):topk(self.config.num_experts_per_tok)
  if self.config.norm_topk_prob then
    scores:div_(scores:sum(-1, true))
  end
  return logits, self:as_weights(scores, logits), chosen
end

local unsort = torch.frame(function(rows, order)
  if rows.grad_fn and torch.is_grad_enabled() then
    return torch.empty_like(rows):index_copy_(0, order, rows)
  end
  local inverse = hold(torch.empty_like(order))
  return rows:index(inverse:index_put_({ order }, torch.arange(order:size(0))))
end)

local function weigh(rows, weights)
  return (rows * weights:unsqueeze(-1)):sum(1):to(rows.dtype)
end

-- Takes [tokens, picks, width] and [tokens, picks]. Training goes through them in chunks.
local weighted_sum = torch.frame(function(rows, weights)
  local row_bytes = rows:size(1) * rows:size(2) * math.max(rows.dtype.size, weights.dtype.size)
  local chunk = math.max(1, WEIGHTED_CHUNK_BYTES // row_bytes)
  if not (rows.grad_fn or weights.grad_fn) or rows:size(0) <= chunk then
    return weigh(rows, weights)
  end
  local sums, weight_chunks = { rows:split(chunk) }, { weights:split(chunk) }
  for i, row_chunk in ipairs(sums) do
    sums[i] = weigh(row_chunk, weight_chunks[i])
  end
  return torch.cat(sums)
end)

local Experts = nn.module()
Experts.weight_of = weight_of
-- The layers of transformers 4 that each parameter holds. LoRA's targets still go by their names.
Experts.fused_layers = {
  { "gate_proj", "up_proj", parameter = "gate_up_proj" },
  { "down_proj", parameter = "down_proj" },
}

function Experts:init(config)
  local count, width, inner = config.num_experts, config.hidden_size, config.moe_intermediate_size
  self.gate_up_proj = nn.Parameter(count, 2 * inner, width)
  self.down_proj = nn.Parameter(count, width, inner)
  self.act_fn, self.parametrizations = activation(config.hidden_act), {}
end

Experts.apply_gate = torch.frame(function(self, both)
  local gate, up = both:chunk(2, -1)
  return self.act_fn(gate) * up
end)

function Experts:forward(x, chosen, weights)
  -- To choose a kernel, transformers reads one weight in training, and both otherwise.
  local gate_up, tokens, picks = weight_of(self, "gate_up_proj"), chosen:size()
  local down = not torch.is_grad_enabled() and weight_of(self, "down_proj")
  local sorted, order = chosen:reshape(-1):sort()
  local rows = x:index(torch.empty_like(order))
  local counts = hold(sorted:int()):histc(self.down_proj:size(0))
  local ends = torch.empty_like(counts)
  hold({ sorted, order, rows, counts, ends })
  local output = self:apply_gate(grouped_linear(rows, gate_up, ends))
  output = hold(unsort(grouped_linear(output, down or weight_of(self, "down_proj"), ends), order))
  return hold(weighted_sum(output:view(tokens, picks, -1), weights)):to(x.dtype)
end

local Block = nn.module()

function Block:init(config, layer)
  self.config, self.layer = config, layer
  self:add_parts(config)
end

function Block:add_parts(config)
  self.experts = Experts(config)
  self.gate = Router(config)
end

-- The auxiliary loss needs each layer's logits. A checkpoint's second run isn't collected.
function Block:collect(logits)
  local collected = self.config.router_logits
  if collected then
    collected[#collected + 1] = logits
  end
end

function Block:mix(tokens)
  if not self.training then
    sim.note(
      "Assumes that the experts use grouped_mm in evaluation too. With only a few tokens at a "
        .. "time, transformers may instead copy the weights of each token's experts."
    )
  end
  local logits, weights, chosen = self.gate(tokens)
  self:collect(hold(logits))
  return self.experts(tokens, chosen, weights)
end

function Block:forward(x)
  if self.training and (self.config.router_jitter_noise or 0) > 0 then
    x:mul_(torch.empty_like(x))
  end
  return self:mix(x:view(-1, x:size(-1))):reshape(x.shape)
end

local CausalLM = nn.module(llama.classes.CausalLM)

---@param batch Batch
---@return Outputs
function CausalLM:forward(batch)
  local config = self.config
  local collected = hold(config.output_router_logits and not batch.cache and {})
  config.router_logits = collected
  local outputs = llama.classes.CausalLM.forward(self, batch)
  config.router_logits = nil
  if collected and #collected > 0 then
    local auxiliary = hold(balancing_loss.of(collected, config, batch.attention_mask))
    outputs.router_logits, outputs.aux_loss = collected, auxiliary
    outputs.loss = outputs.loss and outputs.loss:add_(auxiliary * 0.001)
  end
  return outputs
end

local function check_config(config)
  if config.num_experts_per_tok > config.num_experts then
    local message = "num_experts_per_tok of %d is more than the %d experts"
    fail(message, config.num_experts_per_tok, config.num_experts)
  elseif not GROUPED[config.experts_implementation] then
    fail("experts_implementation '%s' isn't modelled", config.experts_implementation)
  end
end

local experts = {
  Block = Block,
  DecoderLayer = nn.module(llama.classes.DecoderLayer),
  Experts = Experts,
  Router = Router,
}

--- Builds a Llama whose layers may have a Block.
---@param config table
---@param subclasses table<string, table>
---@return Module
function experts.build(config, subclasses)
  check_config(config)
  subclasses.CausalLM = CausalLM
  return llama.build(config, subclasses)
end

legacy.override("experts", experts)

return experts

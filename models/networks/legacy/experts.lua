-- Experts in transformers 4.57. Each is an MLP of its own, and a loop gives each its tokens.
-- So the sizes follow the routing, and an expert without tokens gets no gradient.
local routing = require("networks.parts.routing")
local sim = require("sim")
local torch = require("torch")

local nn, F, hold = torch.nn, torch.nn.functional, torch.hold

local function add_parts(self, config)
  self.gate = nn.Linear(config.hidden_size, config.num_experts, { bias = false })
  local of_expert = setmetatable({ intermediate_size = config.moe_intermediate_size }, {
    __index = config,
  })
  self.experts = nn.ModuleList(config.num_experts, function()
    return (self.Expert or config.classes.MLP)(of_expert)
  end)
end

local function route(self, tokens)
  local logits = hold(self.gate(tokens))
  self:collect(logits)
  local weights, chosen = logits:softmax(1, torch.float32):topk(self.config.num_experts_per_tok)
  if self.config.norm_topk_prob then
    weights:div_(weights:sum(-1, true))
  end
  return hold(weights:to(tokens.dtype)), hold(chosen)
end

local function loads_of(self, tokens)
  local config = self.config
  if not config.imbalance then
    sim.note(
      "Assumes that all experts get the same number of tokens; --expert-skew makes the routing "
        .. "uneven."
    )
  end
  local picks, experts = config.num_experts_per_tok, config.num_experts
  return routing.loads(tokens:size(0), picks, experts, self.layer, config.imbalance or 0)
end

-- `locals` has the loop's variables, each of which lives until the next expert binds it again.
local function rebind(locals, place, value)
  torch.touch(locals[place])
  locals[place] = value
  return value
end

local function mix(self, tokens)
  local weights, chosen = route(self, tokens)
  local result = torch.zeros(tokens.shape, tokens.dtype)
  local is_chosen = hold(F.one_hot(chosen, self.config.num_experts):permute(2, 1, 0))
  local loads, locals = loads_of(self, tokens), hold({ false, false, false })
  local number = hold(is_chosen:sum({ -1, -2 }):gt(0):nonzero(#loads)):select(0)
  for i, expert in ipairs(self.experts) do
    if loads[i] > 0 then
      local places = rebind(locals, 1, is_chosen:index(number):squeeze(0):nonzero(loads[i]))
      local rows = places:select(1)
      local input = rebind(locals, 2, tokens:unsqueeze(0):index(false, rows):squeeze(0))
      local output = rebind(locals, 3, expert(input) * weights:unsqueeze(2):index(rows, rows))
      result:index_add_(0, rows, output:to(tokens.dtype))
    end
  end
  return result
end

-- The router's logits take over the name that held the attention's weights.
local function run_layer(self, x, context, cache)
  local attended, weights = self.self_attn(self.input_layernorm(x), context, cache)
  x = x + attended
  local mlp = self.block_sparse_moe or self.mlp
  local output = mlp(self.post_attention_layernorm(x))
  torch.touch(weights)
  hold(not mlp.experts and weights)
  return x + output
end

return function(classes)
  classes.DecoderLayer.forward = run_layer
  classes.Block.follows_routing = true
  classes.Block.add_parts, classes.Block.mix = add_parts, mix
end

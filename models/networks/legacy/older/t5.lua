-- T5 in transformers 4.46 and before.
local masks = require("networks.parts.masks")
local release = require("release")
local sim = require("sim")
local torch = require("torch")

local hold = torch.hold

local function lower_triangle(padding, queries)
  local batch, keys = padding:size()
  local positions = hold(torch.arange(queries))
  local columns = torch.empty({ batch, queries, queries }, torch.int64)
  local allowed = columns:le(positions:view(1, queries, 1)):to(padding.dtype)
  if queries < keys then
    allowed = torch.cat({ torch.ones({ batch, queries, keys - queries }), allowed }, -1)
  end
  return hold(allowed):unsqueeze(1) * padding:view(batch, 1, 1, keys)
end

-- An additive mask of [batch, 1, queries, keys], from the product of a triangle and the padding.
local causal_mask = torch.frame(function(padding, queries, dtype)
  local triangle = release.t5_inlines_causal_mask and lower_triangle or torch.frame(lower_triangle)
  local allowed = hold(triangle(padding, queries):to(dtype))
  return (1 - allowed) * -10000
end)

local function pass_no_positions(Block, Stack)
  function Block.query_length() end

  function Stack.cache_positions() end

  function Stack:decoder_masks(embedded, context, encoded, padding)
    local dtype, batch, queries = embedded.dtype, embedded:size()
    local ones = hold(torch.ones({ batch, context.length }))
    padding = hold(padding or torch.ones({ batch, encoded:size(1) }, torch.int64))
    return hold(causal_mask(ones, queries, dtype)), hold(masks.additive(padding, dtype))
  end
end

local function note_missing_gates(Dense)
  local init = Dense.init
  function Dense:init(config)
    init(self, config)
    if self.wi_0 then
      local sentence = "transformers %s has no gated T5, so that of a later version is assumed."
      sim.note(sentence:format(release.transformers))
    end
  end
end

return function(classes)
  classes.T5.takes_cache_object = release.t5_takes_cache_object
  classes.Block.cross_has_positions = release.t5_cross_has_positions
  if release.t5_norm_divides then
    function classes.LayerNorm:normalize(x, variance)
      return x / torch.sqrt(variance + 1e-6)
    end
  end
  if not release.t5_has_gates then
    note_missing_gates(classes.Dense)
  end
  if not release.t5_casts_to_weight then
    function classes.Dense:project_back(x)
      return self.wo(x)
    end
  end
  if release.t5_keeps_locals then
    function classes.FeedForward:forward(x)
      return x + self.dropout(hold(self.DenseReluDense(hold(self.layer_norm(x)))))
    end
  end
  if not release.t5_passes_positions then
    pass_no_positions(classes.Block, classes.Stack)
  end
  if not release.t5_always_clamps then
    function classes.Block.clamp(x)
      return x
    end
  end
  if release.t5_always_scales then
    function classes.T5.scales_hidden_states()
      return true
    end
  end
end

-- The masks of BART's encoder and decoder in transformers 4.
local additive_masks = require("networks.legacy.additive_masks")
local masks = require("networks.parts.masks")
local sim = require("sim")
local torch = require("torch")

local hold = torch.hold

local function padding_mask(self, padding, embedded)
  return hold(additive_masks.bidirectional(masks.request(self.config.attention, embedded, padding)))
end

local function causal_mask(self, embedded, positions, cached)
  local attention, keys = self.config.attention, cached + embedded:size(1)
  local ones = masks.ones({ embedded:size(0), keys })
  hold(self.config.static_positions and ones)
  if attention == "flash" then
    return nil
  elseif attention == "sdpa" and not ones.is_all_ones then
    sim.note(
      "Assumes that the decoder gives SDPA a causal mask. On a real GPU "
        .. "transformers drops it when the targets have no mask, and needs a little less."
    )
  end
  local request = masks.request(attention, embedded, ones, keys)
  request.positions = positions
  local mask = additive_masks.from_positions(request)
  torch.touch(attention == "sdpa" and ones)
  return mask
end

return function(classes)
  classes.Stack.padding_mask, classes.Decoder.causal_mask = padding_mask, causal_mask
end

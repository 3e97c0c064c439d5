-- The stack of a network that has recurrent or convolutional layers beside attention. Those get the
-- padding mask itself, as `context.padding`.
local fail = require("fail")
local llama = require("networks.llama")
local masks = require("networks.parts.masks")
local torch = require("torch")

local hold = torch.hold

local Model = torch.nn.module(llama.classes.Model)

function Model:forward(ids, padding, cache, position_ids)
  if cache then
    fail("this model's cache isn't modelled, so use_cache must be false")
  end
  local x = self:first_hidden(self.embed_tokens(ids))
  local positions = hold(masks.positions(ids:size(1), position_ids))
  local mask = self:masks(x, positions, padding, nil, position_ids ~= nil)
  local cos, sin = self.rotary_emb(x, position_ids or positions)
  local context = hold(llama.context(mask, positions, cos, sin))
  context.padding = padding and not padding.is_all_ones and padding or nil
  return self:run_layers(x, context)
end

return { Model = Model }

-- Rotary embeddings on only the first part of each head.
local fail = require("fail")
local rotary = require("networks.parts.rotary")
local torch = require("torch")

local partial_rotary = {}

--- Sets config.rotary_dim. transformers 5 saves the share inside rope_parameters.
---@param config table
---@param head_width integer
---@param share number
function partial_rotary.complete_config(config, head_width, share)
  share = config.rope_parameters.partial_rotary_factor or share
  local width = type(share) == "number" and share <= 1 and math.floor(head_width * share) or 0
  if width < 2 or width % 2 ~= 0 then
    fail(
      "rotary embeddings need an even number of dimensions, and a factor of %s on a head_dim of "
        .. "%d doesn't give one",
      share,
      head_width
    )
  end
  config.rotary_dim = width
end

--- As complete_config, for a config with Llama's keys and partial_rotary_factor.
---@param config table
function partial_rotary.complete_llama_config(config)
  local head_width = config.head_dim or config.hidden_size // config.num_attention_heads
  head_width = math.tointeger(head_width) or 0
  partial_rotary.complete_config(config, head_width, config.partial_rotary_factor)
end

--- The part that is rotated, and the rest.
---@param x Tensor
---@param cos Tensor
---@return Tensor
---@return Tensor
function partial_rotary.split(x, cos)
  -- A part that is the whole gets a node too, which decides the order of summing its gradients.
  return x:view(x.shape):slice(-1, 0, cos:size(-1)), x:slice(-1, cos:size(-1))
end

--- As rotary.apply. It joins the parts of the queries before it rotates the keys.
---@type fun(query: Tensor, key: Tensor, cos: Tensor, sin: Tensor): Tensor, Tensor
partial_rotary.apply = torch.frame(function(query, key, cos, sin)
  local query_part, query_rest = partial_rotary.split(query, cos)
  local key_part, key_rest = partial_rotary.split(key, cos)
  return torch.cat({ rotary.rotated(query_part, cos, sin), query_rest }, -1),
    torch.cat({ rotary.rotated(key_part, cos, sin), key_rest }, -1)
end)

--- Rotates both parts before it joins either. The parts live until the calling module returns.
---@type fun(query: Tensor, key: Tensor, cos: Tensor, sin: Tensor): Tensor, Tensor
function partial_rotary.rotate_then_join(query, key, cos, sin)
  local query_part, query_rest = partial_rotary.split(query, cos)
  local key_part, key_rest = partial_rotary.split(key, cos)
  query_part, key_part = rotary.apply(query_part, key_part, cos, sin)
  torch.hold({ query_part, key_part, query_rest, key_rest })
  return torch.cat({ query_part, query_rest }, -1), torch.cat({ key_part, key_rest }, -1)
end

return partial_rotary

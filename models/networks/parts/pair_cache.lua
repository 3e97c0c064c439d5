-- The cache of an encoder-decoder. The decoder's own keys and values grow by a position with each
-- token, and those of the encoder's states are computed once.
local new_cache = require("networks.parts.cache")

---@class PairCache its items are its two halves, so it can be held like a list of tensors
---@field own Cache
---@field cross Cache
local PairCache = {}
PairCache.__index = PairCache

---@return integer
function PairCache:length()
  return self.own:length()
end

function PairCache:drop_replaced()
  self.own:drop_replaced()
end

---@return PairCache
return function()
  local own, cross = new_cache(), new_cache()
  return setmetatable({ own, cross, own = own, cross = cross }, PairCache)
end

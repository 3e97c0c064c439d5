-- The key-value cache. Its items are what it keeps alive, so it can be held like a list of tensors.
local release = require("release")
local torch = require("torch")

---@class Cache
local Cache = {}
Cache.__index = Cache

--- The number of positions that are cached already.
---@return integer
function Cache:length()
  return self[1] and self[1][1]:size(-2) or 0
end

local function extended(old, new)
  if old then
    return torch.cat({ old, new }, -2)
  end
  return release.cache_layout == "copies" and torch.cat({ new }, -2) or new
end

--- Adds a layer's keys and values, and returns all that it has.
---@param layer integer from 1
---@return Tensor keys
---@return Tensor values
function Cache:update(layer, key, value)
  local old = self[layer] or {}
  local keys, values = extended(old[1], key), extended(old[2], value)
  torch.touch(key, value)
  -- Older releases build a new cache beside the old one, which lives until the model returns.
  if release.cache_layout ~= "copies" then
    table.insert(self.replaced, old)
  end
  self[layer] = { keys, values }
  return keys, values
end

--- Call it when the model's caller lets go of the cache that it passed in.
function Cache:drop_replaced()
  torch.touch(self.replaced)
  self.replaced = {}
end

---@return Cache
return function()
  return setmetatable({ replaced = {} }, Cache)
end

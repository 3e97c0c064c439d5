-- The key-value cache. Its items are what it keeps alive, so it can be held like a list of tensors.
local release = require("release")
local torch = require("torch")

---@class Cache
local Cache = {}
Cache.__index = Cache

--- The number of positions that are cached already.
---@param layer? integer the first by default
---@return integer
function Cache:length(layer)
  local entry = self[layer or 1]
  return entry and entry[1]:size(-2) or 0
end

-- A cache of copies starts from empty tensors of the keys' type, which may widen the values.
local function extended(old, new, dtype)
  if not old and release.cache_layout == "copies" then
    old = torch.empty({ new:size(0), new:size(1), 0, new:size(3) }, dtype)
  end
  return old and torch.cat({ old, new }, -2) or new
end

--- Adds a layer's keys and values, and returns all that it has.
---@param layer integer from 1
---@return Tensor keys
---@return Tensor values
function Cache:update(layer, key, value)
  local old = self[layer] or {}
  local keys, values = extended(old[1], key, key.dtype), extended(old[2], value, key.dtype)
  torch.touch(key, value)
  -- Older releases build a new cache beside the old one, which lives until the model returns.
  if release.cache_layout ~= "copies" then
    table.insert(self.replaced, old)
  end
  self[layer] = { keys, values }
  return keys, values
end

--- For a sliding window. The earlier positions are freed only by the next update.
---@param layer integer
---@param count integer
function Cache:keep_last(layer, count)
  local keys, values = table.unpack(self[layer])
  self[layer] = { keys:slice(-2, -count), values:slice(-2, -count) }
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

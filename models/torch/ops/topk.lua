-- The largest entries along the last dimension, without autograd. Long rows are spread over many
-- thread blocks, and each block counts digits into a table of its own.
local device = require("device")
local dtypes = require("sim.dtypes")
local release = require("release")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

local ceil_div = shapes.ceil_div

local THREADS, BLOCKS_OF_A_PROCESSOR, DIGITS = 256, 6, 256
local LEAST_PER_THREAD, MOST_PER_THREAD = 4, 64
-- { up to so many rows, the length from which they are spread }
local SPREADS_FROM = {
  { 20, 20000 },
  { 40, 10000 },
  { 80, 8000 },
  { 199, 5000 },
  { 799, 3000 },
  { 4000, 800 },
  { math.huge, 400 },
}

local function is_spread(rows, length)
  for _, limit in ipairs(SPREADS_FROM) do
    if rows <= limit[1] then
      return release.topk_spreads_rows and length >= limit[2]
    end
  end
end

local function digit_counts(rows, length)
  local wanted = ceil_div(rows * length, device.gpu.processors * BLOCKS_OF_A_PROCESSOR * THREADS)
  local per_thread = math.max(LEAST_PER_THREAD, math.min(wanted, MOST_PER_THREAD))
  return tensor.new("topk", { rows, ceil_div(length, per_thread * THREADS), DIGITS }, dtypes.int16)
end

---@param x Tensor
---@param count integer
---@return Tensor values
---@return Tensor indices
return function(x, count)
  local shape, length = shapes.copy(x.shape), x:size(-1)
  shape[#shape] = count
  local values, indices =
    tensor.new("topk", shape, x.dtype), tensor.new("topk", shape, dtypes.int64)
  local rows = x:numel() // length
  tensor.use(x, values, indices, is_spread(rows, length) and digit_counts(rows, length))
  return values, indices
end

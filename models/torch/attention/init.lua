-- scaled_dot_product_attention. It takes the first kernel that the GPU and the arguments allow:
-- flash, memory-efficient, or plain ops. Tensors are [batch, heads, length, width].
local autocast = require("torch.autocast")
local device = require("device")
local dtypes = require("sim.dtypes")
local efficient = require("torch.attention.efficient")
local elementwise = require("torch.ops.elementwise")
local fail = require("fail")
local release = require("release")
local shapes = require("torch.shapes")
local steps = require("sim.steps")
local tensor = require("torch.tensor")

---@class AttentionOptions
---@field attn_mask? Tensor
---@field dropout_p? number
---@field is_causal? boolean
---@field enable_gqa? boolean
---@field attention? string for sdpa.attend, the config's: "flash" picks the flash-attn library

---@alias AttentionKernel fun(q: Tensor, k: Tensor, v: Tensor, mask?: Tensor, o: table): Tensor

local attention = {}

local function check_shapes(query, key, value, options)
  local q, k, v = query.shape, key.shape, value.shape
  local heads_agree = q[2] == k[2] or options.enable_gqa and q[2] % k[2] == 0
  if #q ~= 4 or #k ~= 4 or q[1] ~= k[1] or not heads_agree or q[4] ~= k[4] or k[3] ~= v[3] then
    local texts = { shapes.text(q), shapes.text(k), shapes.text(v) }
    fail("attention: query %s, key %s and value %s don't go together", table.unpack(texts))
  elseif options.attn_mask then
    shapes.broadcast(options.attn_mask.shape, { q[1], q[2], q[3], k[3] })
  end
end

local function is_packed_along_width(x)
  return not x or not x.strides or x.strides[#x.shape] == 1
end

local function pick_kernel(query, key, value, mask, options)
  local fused = is_packed_along_width(query) and is_packed_along_width(key)
  fused = fused and is_packed_along_width(value) and is_packed_along_width(mask)
  local capability, width = device.gpu.capability, query.shape[4]
  local flash_fits = capability >= 80 and query.dtype.size == 2 and width <= 256 and not mask
  local causal_fits = not options.is_causal or query.shape[3] == key.shape[3]
  if fused and flash_fits and causal_fits and value.shape[4] == width then
    return require("torch.attention.flash").run
  elseif fused and efficient.can_run(query, key, value) then
    return efficient.run
  end
  return require("torch.attention.plain")
end

local function attend(query, key, value, options)
  check_shapes(query, key, value, options)
  if device.gpu.capability >= 90 then
    steps.note("Assumes that SDPA picks the same kernels as on an A100, and not cuDNN's.")
  end
  local mask = options.attn_mask
  if mask and mask.dtype == dtypes.bool then
    mask = elementwise.where(mask, 0, tensor.new("where", {}, query.dtype))
  end
  local result = pick_kernel(query, key, value, mask, options)(query, key, value, mask, options)
  tensor.use(query, key, value, options.attn_mask)
  return result
end

local attend_under_autocast = autocast.wrap("attention", autocast.lower, 3, attend)

---@param query Tensor
---@param key Tensor
---@param value Tensor
---@param options? AttentionOptions
---@return Tensor
function attention.scaled_dot_product_attention(query, key, value, options)
  if not release.has_sdpa then
    fail("scaled_dot_product_attention needs PyTorch 2")
  end
  options = options or {}
  local mask = options.attn_mask
  if autocast.dtype and mask then
    options = setmetatable({ attn_mask = autocast.lower("attention", mask) }, { __index = options })
  end
  local result = attend_under_autocast(query, key, value, options)
  tensor.use(result, mask)
  return result
end

return attention

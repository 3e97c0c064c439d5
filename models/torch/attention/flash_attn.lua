-- The flash-attn library, version 2. It is the kernel of flash.lua behind an autograd function of
-- its own, which also takes sequences that lie end to end without their padding.
local device = require("device")
local dtypes = require("sim.dtypes")
local fail = require("fail")
local flash = require("torch.attention.flash")
local graph = require("torch.graph")
local join = require("torch.ops.join")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")
local views = require("torch.ops.views")

local new, new_like, float32 = tensor.new, tensor.new_like, dtypes.float32

local flash_attn = {}

local OP, ROWS_OF_A_BLOCK, WIDEST_HEAD = "flash_attn", 128, 256

local function round_up(size, multiple)
  return (size + multiple - 1) // multiple * multiple
end

local function padded(width)
  return round_up(width, width <= 128 and 32 or 64)
end

local function check(query)
  if device.gpu.capability < 80 then
    fail(
      "flash attention needs a GPU of the Ampere generation or later; change --gpu, or use SDPA "
        .. "by changing --attention"
    )
  elseif query.dtype.size ~= 2 then
    fail(
      "flash attention takes fp16 or bf16, not %s; use mixed precision, or load the weights in 16 "
        .. "bits",
      query.dtype.name
    )
  elseif query:size(-1) > WIDEST_HEAD then
    fail("flash attention takes a head_dim of up to %d, not %d", WIDEST_HEAD, query:size(-1))
  end
end

local function aligned(x)
  local extra = -x:size(-1) % 8
  return extra == 0 and x or join.pad(x:detach(), extra)
end

local function unaligned(x, width)
  return x:size(-1) == width and x or views.narrowed(x, #x.shape, width)
end

local FlashAttnBackward = {
  name = "FlashAttnFuncBackward",
  backward = function(node, grad)
    local query, key, value = table.unpack(node.saved)
    local heads, width = query:size(-2), query:size(-1)
    local grads = { new_like("", query), new_like("", key), new_like("", value) }
    local scratch = { aligned(grad) }
    scratch[2] = new("", { heads, node.rows }, float32)
    scratch[3] = new("", { node.rows, heads, padded(width) }, float32)
    for i = 4, heads ~= key:size(-2) and 5 or 0 do
      scratch[i] = new("", { key:numel() // key:size(-2), heads }, key.dtype)
    end
    tensor.use_all({ scratch, grads })
    for i = 1, 3 do
      grads[i] = unaligned(grads[i], grad:size(-1))
    end
    return table.unpack(grads)
  end,
}

-- `rows` is how many queries backward works on, since it goes in whole blocks.
local function attend(query, key, value, rows, make_scratch, ...)
  check(query)
  local node, width = graph.node(FlashAttnBackward, query, key, value), query:size(-1)
  local inputs = { aligned(query), aligned(key), aligned(value) }
  local output = new_like(OP, inputs[1])
  local log_sums = new(OP, { query:numel() // width }, float32)
  local scratch = make_scratch and make_scratch(inputs[1], inputs[2]) or false
  local random_state = new(OP, { 2 }, dtypes.int64)
  tensor.use_all({ inputs, scratch, output, log_sums, random_state, query, key, value, ... })
  if node then
    node.rows = rows
    graph.save(node, inputs[1], inputs[2], inputs[3], output, log_sums, random_state, ...)
  end
  return graph.attach(node, unaligned(output, width))
end

local function partial_results(query, key)
  local build = { padded_width = padded(query.shape[4]), blocks_of_a_processor = 2 }
  return flash.partial_results(views.swapped(query, 2, 3), views.swapped(key, 2, 3), false, build)
end

--- As flash_attn_func. Tensors are [batch, length, heads, width].
---@param has_dropout boolean
---@return Tensor
function flash_attn.attend(query, key, value, has_dropout)
  local rows = query:size(0) * round_up(query:size(1), ROWS_OF_A_BLOCK)
  return attend(query, key, value, rows, not has_dropout and partial_results)
end

--- As flash_attn_varlen_func. Tensors are [tokens, heads, width].
---@param query_starts Tensor where each sequence starts, and the last one ends
---@param key_starts Tensor
---@return Tensor
function flash_attn.attend_unpadded(query, key, value, query_starts, key_starts)
  local rows = query:size(0) + ROWS_OF_A_BLOCK * (query_starts:numel() - 1)
  return attend(query, key, value, rows, nil, query_starts, key_starts)
end

local CopyRowsBackward = {
  name = "IndexBackward",
  backward = function(node, grad)
    return new("", node[1].output.shape, grad.dtype)
  end,
}

--- Copies rows to or from the places that a list names, as unpadding and padding do.
---@param count integer of rows in the result
---@param places Tensor
---@return Tensor
function flash_attn.copy_rows(op, x, count, places)
  local node, shape = graph.node(CopyRowsBackward, x), shapes.copy(x.shape)
  if node then
    graph.save(node, places)
  end
  shape[1] = count
  local result = new(op, shape, x.dtype)
  tensor.use(x, places)
  return graph.attach(node, result)
end

return flash_attn

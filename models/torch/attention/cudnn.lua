-- cuDNN's attention. It takes masks and grouped heads as they are, in any layout.
local device = require("device")
local dtypes = require("sim.dtypes")
local graph = require("torch.graph")
local steps = require("sim.steps")
local tensor = require("torch.tensor")
local views = require("torch.ops.views")

local new, new_like = tensor.new, tensor.new_like

local cudnn = {}

local OP = "cudnn_attention"
local NOTE = "On this GPU and PyTorch version, SDPA uses cuDNN, whose workspace can only be "
  .. "measured on a real GPU. Assumes that it holds just the buffers in which the backward pass "
  .. "sums gradients."

-- Each row's sum and the query's gradient add up in fp32. Blackwell's kernel for the widest heads
-- stores the gradient of the scores instead of the latter. `oomsim record` assumes the same.
local function workspace_bytes(query, key)
  local rows = query:numel() // query.shape[4]
  local stores_scores = device.gpu.capability >= 100 and query.shape[4] == 256
  return rows * 4 + (stores_scores and rows * key.shape[3] * 2 or query:numel() * 4)
end

local CudnnAttentionBackward = {
  name = "CudnnAttentionBackward",
  backward = function(node)
    local query, key, value = table.unpack(node.saved)
    local grads = { new_like("", query), new_like("", key), new_like("", value) }
    tensor.use_all({ tensor.scratch("", workspace_bytes(query, key)), grads })
    return table.unpack(grads)
  end,
}

-- In the query's layout.
local function new_output(query, width)
  local batch, heads, length = query:size()
  local strides = tensor.strides_of(query)
  if strides[3] > strides[2] then
    return views.swapped(new(OP, { batch, length, heads, width }, query.dtype), 2, 3)
  end
  return new(OP, { batch, heads, length, width }, query.dtype)
end

---@type AttentionKernel
function cudnn.run(query, key, value, mask)
  steps.note(NOTE)
  local node = graph.node(CudnnAttentionBackward, query, key, value)
  if node then
    graph.save(node, query, key, value, mask or false)
  end
  local batch, heads, length = query:size()
  local seed, offset = new(OP, {}, dtypes.int64), new(OP, {}, dtypes.int64)
  local output = new_output(query, value.shape[4])
  local log_sums = node and new(OP, { batch, heads, length }, dtypes.float32)
  tensor.use_all({ seed, offset, output, mask or false })
  if node then
    graph.save(node, output, log_sums, seed, offset)
  end
  return graph.attach(node, output)
end

return cudnn

-- The optimizers of bitsandbytes. A moment takes four bytes for each element, or one byte and a
-- scale for each block of elements. The kernels work in place. A paged optimizer keeps its larger
-- moments in managed memory, which is outside PyTorch's allocator.
local dtypes = require("sim.dtypes")
local host = require("host")
local optimizer_class = require("torch.optim.base")
local steps = require("sim.steps")
local tensor = require("torch.tensor")

local SMALLEST_QUANTIZED, SMALLEST_PAGED, BLOCK = 4096, 100000, 256

-- For each tensor of an algorithm's state, how many moments it holds.
local MOMENTS = { adamw = { 1, 1 }, lion = { 1 }, rmsprop = { 1 }, ademamix = { 2, 1 } }

---@class BitsAndBytesOptions
---@field algorithm? "adamw"|"lion"|"rmsprop"|"ademamix" AdamW by default
---@field bits? 8|32 8 by default
---@field paged? boolean

local Optimizer = optimizer_class("bitsandbytes")

function Optimizer:state_dtype(parameter)
  local is_quantized = self.options.bits ~= 32
    and parameter:numel() >= SMALLEST_QUANTIZED
    and not parameter.is_embedding
  return is_quantized and dtypes.uint8 or dtypes.float32
end

function Optimizer:is_paged(parameter)
  return self.options.paged and parameter:numel() >= SMALLEST_PAGED
end

function Optimizer:make_state(parameter)
  local count, dtype, state = parameter:numel(), self:state_dtype(parameter), {}
  for i, moments in ipairs(self:is_paged(parameter) and {} or self.moments) do
    state[i] = tensor.new("state" .. i, { moments, count }, dtype)
  end
  for _, moments in ipairs(dtype == dtypes.uint8 and self.moments or {}) do
    local blocks = (count + BLOCK - 1) // BLOCK
    state[#state + 1] = tensor.new("absmax", { moments, blocks }, dtypes.float32)
  end
  return state
end

function Optimizer:note_paged_state()
  local bytes = 0
  for _, parameter in ipairs(self.parameters) do
    for _, moments in ipairs(self:is_paged(parameter) and self.moments or {}) do
      bytes = bytes + moments * parameter:numel() * self:state_dtype(parameter).size
    end
  end
  if bytes > 0 then
    local sentence = "The paged optimizer keeps %s of its state in managed memory, which isn't "
      .. "counted. CUDA moves that to CPU memory when the GPU is full."
    steps.note(sentence:format(host.size_text(bytes)))
  end
end

function Optimizer:init()
  self.moments = MOMENTS[self.options.algorithm or "adamw"]
  self:note_paged_state()
end

function Optimizer:update(parameters)
  if self.options.bits ~= 32 then
    steps.note(
      "Assumes that 8-bit Adam keeps the embeddings' state in fp32, as it does under Trainer."
    )
  end
  for _, parameter in ipairs(parameters) do
    self:state_of(parameter, function()
      return self:make_state(parameter)
    end)
  end
end

return Optimizer

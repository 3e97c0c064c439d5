-- A batch's sizes as one integer, which is what a part takes as its input; and its tensors.
local torch = require("torch")

local batches = { LONGEST = (1 << 21) - 1 }

local BITS = 21

---@param size integer examples
---@param length integer
---@param target_length integer
---@return integer
function batches.key(size, length, target_length)
  return size << 2 * BITS | length << BITS | target_length
end

---@param key integer
---@return integer size
---@return integer length
---@return integer target_length
function batches.sizes(key)
  return key >> 2 * BITS, key >> BITS & batches.LONGEST, key & batches.LONGEST
end

--- Copies a batch to the GPU. A model says what it takes by its `task`, or makes its own batch.
---@param model Module
---@param key integer
---@param options table those of `train`
---@return Batch batch its items are its tensors, so that it can be held
---@return string label
function batches.make(model, key, options)
  local size, length, target_length = batches.sizes(key)
  local label = ("%d x %d"):format(size, length)
  if model.make_batch then
    local batch, own_label = model:make_batch(size, length, target_length)
    return batch, own_label or label
  end
  local batch = {}
  local function add(name, ...)
    batch[name] = torch.input({ size, ... }, torch.int64)
    batch[#batch + 1] = batch[name]
  end
  add("input_ids", length)
  if options.mask then
    add("attention_mask", length)
  end
  if model.task == "classification" then
    add("labels")
  elseif model.task == "seq2seq" then
    add("labels", target_length)
    add("decoder_input_ids", target_length)
    label = ("%s to %d"):format(label, target_length)
  else
    add("labels", length)
  end
  return batch, label
end

return batches

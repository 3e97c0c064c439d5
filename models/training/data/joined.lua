-- Batches in which position ids, and no attention mask, tell the examples apart. The key of such a
-- batch has no padding, and its third size counts the sequences.
local batches = require("training.batches")
local fail = require("fail")
local flash_batch = require("networks.parts.flash_batch")
local release = require("release")
local torch = require("torch")

local joined = {}

local EXAMPLES_IN_A_FULL_ROW, STARTS_MULTIPLE = 2, 16

local function round_up(size, multiple)
  return (size + multiple - 1) // multiple * multiple
end

--- Whether the batches of these options are of this kind.
---@param options table those of `train`
---@return boolean
function joined.is_used(options)
  local strategy = options.packing and options.packing_strategy
  return options.padding_free or strategy and strategy ~= "wrapped" and strategy ~= "knapsack"
end

local function is_one_row(options)
  local strategy = options.packing and options.packing_strategy or ""
  return options.padding_free
    or strategy:find("^bfd") and release.trl_flattens_packed_rows
    or strategy == "multipack" and options.attention == "flash"
end

-- A row's padding is one more sequence.
local function key_of(options, lengths, sequences)
  local total, longest = 0, 0
  for _, length in ipairs(lengths) do
    total, longest = total + length, math.max(longest, length)
  end
  if is_one_row(options) then
    lengths, longest = { total }, total
  end
  local width = round_up(longest, options.pad_to)
  if width > batches.LONGEST then
    fail(
      "a joined sequence of %d tokens is more than the %d that can be simulated",
      width,
      batches.LONGEST
    )
  end
  for _, length in ipairs(lengths) do
    sequences = sequences + (length < width and 1 or 0)
  end
  return batches.without_padding(batches.key(#lengths, width, math.min(sequences, batches.LONGEST)))
end

--- The key for the rows at some positions of an epoch, which count from 0 and wrap around.
---@param options table those of `train`
---@param rows PackedRows without `counts`, each row is one example
---@param order? integer[] by default the rows' own
---@param first integer
---@param last integer
---@return integer
function joined.key_of_rows(options, rows, order, first, last)
  local lengths, sequences, count = {}, 0, #(order or rows.lengths)
  for i = first, last do
    local j = order and order[i % count + 1] or i % count + 1
    lengths[#lengths + 1] = math.min(rows.lengths[j], options.max_length or math.maxinteger)
    sequences = sequences + (rows.counts and rows.counts[j] or 1)
  end
  return key_of(options, lengths, sequences)
end

--- The key for a batch that --seq gives. A packed row is full. Other examples but the first lack a
--- token in `trainer`, as they do in its padded batches.
---@param options table those of `train`
---@param size integer
---@param length integer
---@return integer
function joined.key_of_shape(options, size, length)
  local lengths, shortfall = {}, options.is_trainer and length > 1 and 1 or 0
  for i = 1, size do
    lengths[i] = (options.packing or i == 1) and length or length - shortfall
  end
  local in_a_row = options.packing and math.min(EXAMPLES_IN_A_FULL_ROW, length) or 1
  return key_of(options, lengths, size * in_a_row)
end

--- Copies a batch to the GPU, as TRL's collator makes it.
---@param size integer
---@param length integer
---@param sequences integer
---@return Batch
function joined.make(size, length, sequences)
  local batch, is_packed = {}, sequences > size
  for i = 1, 3 do
    batch[i] = torch.input({ size, length }, torch.int64)
  end
  batch.input_ids, batch.labels = batch[1], batch[2]
  -- Positions that never start again are those that the network would make itself.
  batch.position_ids = is_packed and batch[3] or nil
  flash_batch.starts = is_packed and sequences + 1 or nil
  if release.trl_passes_starts then
    flash_batch.starts = round_up(sequences + 1, STARTS_MULTIPLE)
    batch[4] = torch.input({ flash_batch.starts }, torch.int32)
    batch[5] = torch.input({ flash_batch.starts }, torch.int32)
    batch[6] = torch.input({ size, length }, torch.int32)
  end
  return batch
end

return joined

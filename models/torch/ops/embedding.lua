-- Looking rows up in a table. For many indices the gradient sorts them, and sums each token's rows
-- in groups of ten.
local device = require("device")
local dtypes = require("sim.dtypes")
local fail = require("fail")
local graph = require("torch.graph")
local release = require("release")
local shapes = require("torch.shapes")
local steps = require("sim.steps")
local tensor = require("torch.tensor")

local new, use = tensor.new, tensor.use

local embedding = {}

local ROWS_OF_A_GROUP = 10
-- Older releases size their buffers by the data. These are the counts that the reference has.
local ASSUMED_TOKENS, ASSUMED_GROUPS = 256, 512

local function indices(count)
  return new("", { count }, dtypes.int64)
end

local function bookkeeping()
  use(tensor.scratch("", release.least_scan_scratch))
end

-- A pass sorts by eight bits, and a single pass needs no second copy.
local function onesweep_bytes(count, rows, copies)
  local capability, passes = device.gpu.capability, 8
  if release.embedding_sorts_needed_bits then
    passes = rows < 1 << 8 and 1 or rows < 1 << 16 and 2 or rows < 1 << 24 and 3 or 4
  end
  local tile = capability >= 90 and 4608 or capability >= 80 and 3840 or 2816
  local counters = passes * 256 * 8 + shapes.ceil_div(count, tile) * 256 * 4 + 511
  return (passes > 1 and copies or 0) + counters
end

-- A second copy of the keys and the values, and the counters of the library that sorts.
-- The counters' sizes were fitted to the reference, from 3,100 to 1,000,000 indices: on four cards
-- for onesweep and Thrust, and two for spine. No real GPU confirms any of them.
local function sort_bytes(count, rows)
  local copies, gpu = 2 * ((count * 8 + 255) // 256 * 256), device.gpu
  if release.index_sort == "onesweep" then
    return onesweep_bytes(count, rows, copies)
  elseif release.index_sort == "spine" then
    return copies + gpu.processors * 5120 + 47359
  end
  local tile = gpu.capability >= 60 and 2048 or 1280 -- Thrust's merge sort notes where each starts
  return copies + (((count + tile - 1) // tile + 1) * 8 + 255) // 256 * 256 + 256
end

-- Returns the lists that say where each token's groups start, and the number of groups.
local function plan_groups(count, rows)
  local bounded = release.embedding_sizes_by_bound
  local tokens = bounded and math.min(count, rows) or ASSUMED_TOKENS
  local groups = bounded and count // ROWS_OF_A_GROUP + tokens or ASSUMED_GROUPS
  local lists = { indices(count), bounded and indices(1) }
  local unique = indices(count)
  bookkeeping()
  use(unique)
  lists[3], lists[4] = indices(tokens), indices(tokens)
  bookkeeping()
  lists[5] = bounded and indices(1)
  lists[6] = indices(groups)
  if not bounded then
    steps.note(
      ("Assumes %d distinct tokens in each batch, for the embedding's backward pass."):format(
        tokens
      )
    )
  end
  return lists, groups
end

-- With too few distinct tokens to fill the GPU, the groups are added straight into the result.
local function adds_atomically(count, groups, rows, width)
  local threads = shapes.ceil_div(width, 32) * 32
  local blocks = shapes.ceil_div(math.min(count, rows) * threads, math.min(threads, 1024))
  return blocks < 4 * device.gpu.processors and groups > 4 * blocks
end

local function sums_of_groups(count, groups, weight, dtype)
  local rows, width = weight:size()
  if release.embedding_adds_atomically and adds_atomically(count, groups, rows, width) then
    return { indices(groups), dtype.size == 2 and new("", weight.shape, dtypes.float32) }
  end
  return { new("", { groups, width }, dtypes.float32) }
end

local function sorted_gradient(weight, count, dtype)
  local sorted, original = indices(count), indices(count)
  local positions = release.index_sort ~= "thrust" and indices(count)
  use(tensor.scratch("", sort_bytes(count, weight.shape[1])), positions)
  local result = new("", weight.shape, dtype)
  local lists, groups = plan_groups(count, weight.shape[1])
  tensor.use_all({ sums_of_groups(count, groups, weight, dtype), sorted, original, lists })
  return result
end

local EmbeddingBackward = {
  name = "EmbeddingBackward",
  backward = function(node, grad)
    local early_rows = release.embedding_packs_gradient_first and tensor.packed("", grad)
    local weight, ids = node[1].output, tensor.packed("", node.saved[1])
    local count, rows = ids:numel(), early_rows or tensor.packed("", grad)
    local result = count <= release.embedding_sorts_above and new("", weight.shape, grad.dtype)
      or sorted_gradient(weight, count, grad.dtype)
    use(ids, rows)
    return result
  end,
}

---@param ids Tensor
---@param weight Tensor
---@return Tensor
function embedding.embedding(ids, weight)
  if tensor.check("embedding", ids).dtype.floating then
    fail("embedding takes whole numbers such as torch.int64, not %s", ids.dtype.name)
  elseif #tensor.check("embedding", weight).shape ~= 2 then
    fail("embedding takes a table of two dimensions, not %s", shapes.text(weight.shape))
  end
  local node, shape = graph.node(EmbeddingBackward, weight), shapes.copy(ids.shape)
  if node then
    graph.save(node, ids)
  end
  shape[#shape + 1] = weight.shape[2]
  local flat = tensor.packed("embedding", ids)
  local result = new("embedding", shape, weight.dtype)
  use(flat, ids, weight)
  return graph.attach(node, result)
end

return embedding

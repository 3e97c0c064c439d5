-- Learns one block for each kind of segment, with the formulas and conditions of all that is in it.
local blocks = require("commands.record.generalize.blocks")
local conditions = require("commands.record.generalize.conditions")
local fitting = require("commands.record.generalize.fitting")
local frees = require("commands.record.generalize.frees")
local names = require("commands.record.generalize.names")
local observed = require("commands.record.generalize.observed")
local refusal = require("commands.record.generalize.refusal")
local sizes = require("commands.record.generalize.sizes")
local sums = require("commands.record.generalize.sums")
local terms = require("commands.record.generalize.terms")
local words = require("words")

local program = {}

---@class Program
---@field blocks table<string, Block> by the kind of segment
---@field bounds { site: Site, excess: integer }[] the sizes that follow no formula
---@field unexplained { site: Site, bytes: integer }[] what happens under no known condition

program.KINDS = { "setup", "train", "update", "evaluate" }
program.LASTING = words.set("parameters buffers gradients optimizer_state ddp_buckets workspace")

local function greatest(seen)
  local most = 0
  for _, context in ipairs(seen.contexts) do
    most = math.max(most, seen.most[context])
  end
  return most
end

local function learn_condition(learning, presence, site, bytes)
  local condition = conditions.learn(learning.space, presence)
  if condition.is_unexplained then
    table.insert(learning.unexplained, { site = site, bytes = bytes })
  end
  return condition
end

local function learn_size(learning, seen, site, is_lasting)
  local size = sizes.learn(learning.space, seen, is_lasting)
  if size.is_bound then
    table.insert(learning.bounds, { site = site, excess = size.excess })
  end
  return size
end

-- A gradient that is only added to an earlier one, for example, is a temporary.
local function learn_category(space, seen)
  local counts, usual, other = {}, nil, nil
  for _, context in ipairs(seen.contexts) do
    local category = seen.most[context]
    counts[category] = (counts[category] or 0) + 1
    usual = counts[category] > (counts[usual] or 0) and category or usual
  end
  local truths = observed.where(seen, function(context)
    other = other or seen.most[context] ~= usual and seen.most[context]
    return seen.most[context] == other
  end)
  local condition = other and conditions.learn(space, truths)
  local is_explained = condition and not condition.is_unexplained
  return { usual = usual, other = is_explained and other, where = is_explained and condition.text }
end

local function learn_scratch_of_sum(learning, column)
  local presence, bytes = sums.tensor_at(column, 1)
  column.sum, column.staging = bytes.contexts[1] and sums.learn(learning.space, column), {}
  while bytes.contexts[1] and not column.sum do
    table.insert(column.staging, {
      condition = learn_condition(learning, presence, column.site, greatest(bytes)),
      size = learn_size(learning, bytes, column.site),
    })
    presence, bytes = sums.tensor_at(column, #column.staging + 1)
  end
end

local function learn_tensor(learning, column)
  column.category = learn_category(learning.space, column.categories)
  local is_lasting = program.LASTING[column.category.usual] or not column.is_freed
  column.size = learn_size(learning, column.bytes, column.site, is_lasting)
  learn_scratch_of_sum(learning, column)
end

local function learn_column(learning, column)
  local kind = column.site.kind
  local bytes = kind == "tensor" and greatest(column.bytes) or column.body and math.maxinteger or 0
  column.condition = learn_condition(learning, column.presence, column.site, bytes)
  if column.condition.is_unexplained and kind == "tensor" and not column.is_freed then
    column.condition = { text = "false" } -- or it would be a leak
  end
  if column.condition.text == "false" then
    return
  elseif kind == "tensor" then
    learn_tensor(learning, column)
  elseif kind == "turns" then
    column.size = sizes.exact(learning.space, column.bytes)
      or refusal.at(column.site, "the number of a loop's iterations follows no formula")
  end
end

local function build_blocks(space, recordings)
  local by_kind, all_blocks = {}, {}
  for _, kind in ipairs(program.KINDS) do
    local passes = {}
    for _, segments in ipairs(recordings) do
      for _, segment in ipairs(segments) do
        passes[#passes + 1] = segment.kind == kind and segment or nil
      end
    end
    by_kind[kind] = passes[1] and blocks.build(space, passes)
    for _, pass in ipairs(passes) do
      pass.block = by_kind[kind]
    end
    blocks.each(by_kind[kind] or {}, function(block)
      all_blocks[#all_blocks + 1] = block
    end)
  end
  return by_kind, all_blocks
end

local function each_column(all_blocks, visit)
  for _, block in ipairs(all_blocks) do
    for _, column in ipairs(block) do
      visit(column)
    end
  end
end

-- Then the free can stand under the column's condition, which keeps a layer's lines together.
local function only_follows(space, column, free)
  for _, name in ipairs(space.dimensions) do
    if (column.condition.text or name):find("%f[%w_]" .. name .. "%f[^%w_]") then
      return false
    end
  end
  for _, context in ipairs(free.presence.contexts) do
    if column.presence.least[context] ~= 1 then
      return false
    end
  end
  return true
end

local function learn_conditions_of_frees(learning, block)
  for gap = 1, #block + 1 do
    for _, free in ipairs(block.frees[gap] or {}) do
      free.condition = learn_condition(learning, free.presence, free.site, free.most_bytes)
      local column = block[gap - 1]
      if column and not free.condition.text and only_follows(learning.space, column, free) then
        free.condition = column.condition
      end
    end
  end
end

---@param space Space
---@param recordings Segment[][] the segments of each, which have their `context`
---@return Program
function program.learn(space, recordings)
  space.terms, space.divisors, space.adopted, space.formulas = terms.usual(space), {}, {}, {}
  local learning = { space = space, bounds = {}, unexplained = {} }
  local by_kind, all_blocks = build_blocks(space, recordings)
  each_column(all_blocks, function(column)
    local points, is_decided = observed.points(column.bytes)
    if is_decided then
      fitting.adopt(space, points)
    end
  end)
  each_column(all_blocks, function(column)
    learn_column(learning, column)
  end)
  names.assign(all_blocks)
  frees.learn(all_blocks, recordings)
  for _, block in ipairs(all_blocks) do
    learn_conditions_of_frees(learning, block)
  end
  return { blocks = by_kind, bounds = learning.bounds, unexplained = learning.unexplained }
end

return program

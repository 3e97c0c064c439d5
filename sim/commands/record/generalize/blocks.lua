-- Merges all the passes through one stretch of the script into a block: a list of columns, of which
-- each pass has some, in order.
local align = require("commands.record.generalize.align")
local loops = require("commands.record.generalize.loops")
local observed = require("commands.record.generalize.observed")
local refusal = require("commands.record.generalize.refusal")

local blocks = {}

---@class Column
---@field index integer
---@field key integer
---@field site Site
---@field stream integer
---@field presence Observed
---@field bytes Observed of a loop, its number of turns
---@field categories Observed
---@field sum_scratch Observed the sizes as one text
---@field is_scratch boolean these three are as for an Item
---@field is_freed? boolean
---@field is_held? boolean
---@field body? Block of a loop
---@field variable? string of a loop

---@alias Block Column[]

local function new_column(item, key)
  local column = { key = key, site = item.site, stream = item.stream, is_scratch = true }
  column.presence, column.bytes = observed.new(), observed.new()
  column.categories, column.sum_scratch = observed.new(), observed.new()
  column.turns, column.variable = item.turns and {}, item.variable
  return column
end

local function first_difference(block, pass, keys)
  for i, key in ipairs(keys) do
    if not block[i] or block[i].key ~= key then
      return pass.items[i].site
    end
  end
  return block[#keys + 1].site
end

-- Returns the block with the columns that it lacked, and the pass's columns.
local function merge(block, pass, keys)
  local old_keys, merged, columns, copied = {}, {}, {}, 0
  for i, column in ipairs(block) do
    old_keys[i] = column.key
  end
  local matches = #block == 0 and {} or align(old_keys, keys)
  if not matches then
    refusal.at(
      first_difference(block, pass, keys),
      "its recordings diverge, and differ too much from there on"
    )
  end
  for i, item in ipairs(pass.items) do
    if matches[i] then
      table.move(block, copied + 1, matches[i], #merged + 1, merged)
      copied = matches[i]
    else
      merged[#merged + 1] = new_column(item, keys[i])
    end
    columns[i] = merged[#merged]
  end
  return table.move(block, copied + 1, #block, #merged + 1, merged), columns
end

local function add_shape(sets, key, shape)
  local set = sets[key] or { count = 0 }
  sets[key], set.count, set[shape] = set, set.count + (set[shape] and 0 or 1), true
  return set
end

-- An operator's tensors share a site. If some are optional, their sizes must tell them apart.
-- Otherwise their order does, which holds even where two sizes happen to be equal.
local function mark_constants(passes)
  local of_site, items, of_size = {}, {}, {}
  for _, pass in ipairs(passes) do
    for _, item in ipairs(pass.items) do
      if item.siblings and item.bytes then
        local shapes = add_shape(of_site, item.site, pass.context.shape)
        shapes.by_size, shapes.siblings = shapes.by_size or {}, shapes.siblings or item.siblings
        shapes.has_optional = shapes.has_optional or shapes.siblings ~= item.siblings
        items[#items + 1] = item
        of_size[#items] = add_shape(shapes.by_size, item.bytes, pass.context.shape)
      end
    end
  end
  for i, item in ipairs(items) do
    local shapes = of_site[item.site]
    item.is_constant = shapes.has_optional and of_size[i].count == shapes.count
  end
end

local function line_up(passes)
  local block, columns_of = {}, {}
  for _, pass in ipairs(passes) do
    local keys = {}
    for i, item in ipairs(pass.items) do
      keys[i] = loops.key_of(item)
    end
    local signature = table.concat(keys, " ")
    if not columns_of[signature] then
      block, columns_of[signature] = merge(block, pass, keys)
    end
    pass.columns = columns_of[signature]
  end
  for i, column in ipairs(block) do
    column.index = i
  end
  return block
end

local function observe_item(column, item, context)
  if item.turns then
    observed.add(column.bytes, context, #item.turns)
    table.move(item.turns, 1, #item.turns, #column.turns + 1, column.turns)
  elseif item.bytes then
    observed.add(column.bytes, context, item.bytes)
    observed.add(column.categories, context, item.category)
    if item.site.op:find("sum_dim_IntList$") then
      observed.add(column.sum_scratch, context, table.concat(item.sum_scratch or {}, " "))
    end
    column.is_scratch = column.is_scratch and item.is_scratch or false
    column.is_freed, column.is_held =
      column.is_freed or item.is_freed, column.is_held or item.is_held
  end
end

local function observe(block, pass)
  local taken = 1
  for _, column in ipairs(block) do
    local is_present = pass.columns[taken] == column
    observed.add(column.presence, pass.context, is_present and 1 or 0)
    if is_present then
      observe_item(column, pass.items[taken], pass.context)
      taken = taken + 1
    end
  end
end

---@param space Space
---@param passes Pass[]
---@return Block
function blocks.build(space, passes)
  loops.fold(space, passes)
  mark_constants(passes)
  local block = line_up(passes)
  for _, pass in ipairs(passes) do
    observe(block, pass)
  end
  for _, column in ipairs(block) do
    column.body = column.turns and blocks.build(space, column.turns)
  end
  return block
end

--- Calls `visit` for the block and for the body of each loop in it.
---@param block Block
---@param visit fun(block: Block)
function blocks.each(block, visit)
  visit(block)
  for _, column in ipairs(block) do
    if column.body then
      blocks.each(column.body, visit)
    end
  end
end

return blocks

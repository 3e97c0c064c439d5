-- The options of a learned scenario: one for each dimension, and those that choose its batches.
local batches = require("training.batches")
local data_options = require("training.data.options")

---@class Dimension
---@field [1] string its name
---@field default integer
---@field least integer the smallest value that was recorded
---@field most integer the greatest
---@field multiple_of? integer every recorded value was one

local LONGEST = batches.LONGEST

local STEPS = {
  {
    "shapes",
    "the size and length of each batch, those of evaluation too, as in 8x512,3x700",
    kind = "text",
    value = "LIST",
  },
  { "steps", "the number of optimizer steps", default = 4, most = 1000000000 },
  { "empty-cache-every", "call empty_cache() after every N steps", kind = "integer" },
}

local LENGTHS = {
  data_options.lengths,
  data_options.lengths_column,
  data_options.examples,
  data_options.sampler,
  data_options.longest_first,
  data_options.max_length,
  data_options.padding,
  data_options.pad_to,
}

local function option_of(dimension)
  local name = dimension[1]
  if name == "seq" then
    local help = "each batch's sequence length, after padding: a number, a list that repeats, or a "
      .. "distribution"
    return { name, help, default = tostring(dimension.default), value = "LENGTHS" }
  end
  local help = name == "batch" and "the batch size"
    or ("the value of {%s} in the recorded command"):format(name)
  return { (name:gsub("_", "-")), help, default = dimension.default, most = LONGEST }
end

---@param dimensions Dimension[]
---@return Option[]
return function(dimensions)
  local list = {}
  for _, dimension in ipairs(dimensions) do
    list[#list + 1] = option_of(dimension)
    if dimension[1] == "seq" then
      table.move(LENGTHS, 1, #LENGTHS, #list + 1, list)
    end
  end
  return table.move(STEPS, 1, #STEPS, #list + 1, list)
end

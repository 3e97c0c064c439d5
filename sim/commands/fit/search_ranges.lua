-- The values that `fit` searches for an option.
local fail = require("fail")
local values = require("commands.option_values.values")

local search_ranges = {}

local MiB, LARGEST_SIZE = 1 << 20, 1 << 50
-- Where a search without a range gives up: the option may not bear on memory at all.
local OPEN_END, OPEN_END_FOR_SMALLEST = 1 << 20, 1 << 12
-- The driver hands out memory in pages of this size.
local PAGE = 2 * MiB

-- Text counts when it starts out as a whole number, as train's --seq does.
local function as_number(option, given)
  if option.kind == "integer" or option.kind == "size" then
    return given or 0
  elseif
    option.kind ~= "text"
    or not (option.default or "1"):find("^%d") and not (given or ""):find("^%d+$")
  then
    local only = "fit can only vary gpu, a size or a whole number; 'oomsim sweep' varies any option"
    fail("--vary %s: %s", option[1], only)
  end
  local greatest = 0
  for digits in (given or ""):gmatch("%d+") do
    greatest = math.max(greatest, math.tointeger(tonumber(digits)) or 0)
  end
  return greatest
end

local function evenly(first, last, step, current)
  local count = (last - first) // step + 1
  return {
    count = count,
    start = math.max(1, math.min((current - first) // step + 1, count)),
    value = function(index)
      return first + (index - 1) * step
    end,
  }
end

local function listed(job, option, text)
  local list, seen = {}, {}
  for _, part in ipairs(values.expand(option, text)) do
    local parsed = job.options:parse({ ("--%s=%s"):format(option[1], part) })
    local value = as_number(option, parsed[option[1]:gsub("-", "_")])
    if not seen[value] then
      list[#list + 1], seen[value] = value, true
    end
  end
  table.sort(list)
  return {
    count = #list,
    start = 1,
    value = function(index)
      return list[index]
    end,
  }
end

-- A batch that is larger than a rank's share of the data set holds no more examples.
local function batch_of_whole_data_set(job, option)
  if option ~= job.options.by_name.batch or not job:given().lengths then
    return nil
  end
  local about = job:outcome({ [option[1]] = 1 }).about
  local examples, world = about and about.options.examples, about and about.options.world
  return math.type(examples) == "integer" and -(-examples // (world or 1)) or nil
end

local function without_range(job, option, current, smallest)
  if option[1] == "capacity" then
    local base = job:unchanged()
    local outside = base.about.outside
    local guess = outside + math.max(base.demand or 0, base.peak_reserved) + PAGE
    return evenly(outside // PAGE * PAGE + PAGE, LARGEST_SIZE, PAGE, guess)
  elseif option.kind == "size" then
    return evenly(option[1] == "outside" and 0 or MiB, OPEN_END * MiB, MiB, current)
  end
  local first = math.max(option.least or 1, math.min(option.most or 1, 1))
  local last = math.max(smallest and OPEN_END_FOR_SMALLEST or OPEN_END, 2 * current, first)
  local whole = batch_of_whole_data_set(job, option)
  local range = evenly(first, math.min(last, option.most or last, whole or last), 1, current)
  range.whole_data_set = whole
  return range
end

local function choose_values(job, option, text, smallest)
  local current = as_number(option, job:given()[option[1]:gsub("-", "_")])
  local typed = text and #values.split(text) == 1 and values.range(option, text)
  if typed and not typed.factor then
    local step = typed.step or option.kind == "size" and PAGE or 1
    return evenly(typed.first, typed.last, step, current)
  end
  return text and listed(job, option, text) or without_range(job, option, current, smallest)
end

---@param job Job
---@param option Option
---@param text? string the values that the user limits it to
---@param smallest boolean
---@return SearchRange
function search_ranges.of(job, option, text, smallest)
  local range = choose_values(job, option, text, smallest)
  range.smallest = smallest
  function range.outcome(index)
    local value = range.value(index)
    return job:outcome(
      option[1] == "capacity" and job:with_capacity(value) or { [option[1]] = value }
    )
  end
  return range
end

return search_ranges

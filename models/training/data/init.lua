-- Which batch each rank gets, and how it is cut and padded.
local batches = require("training.batches")
local fail = require("fail")
local sim = require("sim")

---@class Schedule
---@field batch fun(number: integer): integer|integer[] a key for all ranks, or one for each
---@field period number after how many batches it repeats; math.huge if it doesn't
---@field count? integer the examples of its data set, if it has one

local data = {}

--- A batch's length after truncation and padding.
---@param length integer of its longest example
---@param limit? integer
---@param options table those of `train`
---@return integer
function data.padded(length, limit, options)
  length = options.padding == "max" and limit or math.min(length, limit or length)
  length = (length + options.pad_to - 1) // options.pad_to * options.pad_to
  if length > batches.LONGEST then
    fail("a length of %d is more than the %d that can be simulated", length, batches.LONGEST)
  end
  return length
end

local function key_of(options, size, source, target)
  if options.joins_examples and require("data.joined").is_used(options) then
    local length = data.padded(source, options.max_length, options)
    return require("data.joined").key_of_shape(options, size, length)
  end
  target = target and data.padded(target, options.max_target_length, options) or options.target_seq
  return batches.key(size, data.padded(source, options.max_length, options), target)
end

local function listed(options)
  local keys, longest = {}, 1
  for word in (options.seq .. ","):gmatch("([^,]*),") do
    local length = word:match("^%s*%d+%s*$") and math.tointeger(tonumber(word))
    if not length or length < 1 then
      fail("--seq: '%s' isn't a length; give whole numbers from 1, as in 300,512,128", word)
    end
    keys[#keys + 1] = key_of(options, options.batch, length)
    longest = keys[#keys] > keys[longest] and #keys or longest
  end
  if options.longest_first then
    table.insert(keys, 1, table.remove(keys, longest))
  end
  local function batch(number)
    return keys[(number - 1) % #keys + 1]
  end
  return { batch = batch, period = #keys }
end

-- One process pads one batch, and then cuts it up. Sources and targets each have their longest.
local function padded_together(keys)
  local size, source, target = batches.sizes(keys[1])
  for rank = 2, #keys do
    local _, own_source, own_target = batches.sizes(keys[rank])
    source, target = math.max(source, own_source), math.max(target, own_target)
  end
  return batches.key(size, source, target)
end

local function for_each_rank(options, sizes_of)
  local ranks, keys = sim.ranks(), {}
  local function batch(number)
    for rank = 1, ranks do
      keys[rank] = key_of(options, sizes_of(number, rank))
    end
    return ranks == 1 and keys[1] or options.data_parallel and padded_together(keys) or keys
  end
  return { batch = batch, period = math.huge }
end

local function drawn(options)
  local draw = require("data.random").stream(options.seed, 0)
  local length_of = require("data.distributions").parse("--seq", options.seq, draw)
  return for_each_rank(options, function(number, rank)
    return options.batch, length_of((number - 1) * sim.ranks() + rank)
  end)
end

--- A tokenizer truncates to what the network can take, unless it is told otherwise.
---@param options table those of `train`
---@param network Module
---@return integer?
function data.default_max_length(options, network)
  local config = network.config or {}
  local positions = network.max_length or config.n_positions or config.max_position_embeddings
  if positions and (options.lengths or options.padding == "max") then
    sim.note(
      ("Assumes truncation to the model's %d positions; --max-length sets it."):format(positions)
    )
    return positions
  end
end

---@param given table the options of `train`
---@param network Module
---@param evaluates? boolean
---@return Schedule
function data.schedule(given, network, evaluates)
  local options = setmetatable({ network_task = network.task }, { __index = given })
  options.batch = evaluates and given.eval_batch or nil
  if evaluates then
    options.packing = given.eval_packing
  end
  options.max_length = given.max_length or data.default_max_length(given, network)
  if options.padding == "max" and not options.max_length then
    fail("padding to the maximum length needs --max-length")
  elseif options.lengths and (options.packing or options.padding_free) then
    return require("data.joined_examples")(options, sim.ranks())
  elseif options.lengths then
    local sizes_of, count = require("data.examples")(options, sim.ranks())
    local schedule = for_each_rank(options, sizes_of)
    schedule.count = count
    return schedule
  elseif options.seq:match("^%a+:") then
    return drawn(options)
  end
  return listed(options)
end

return data

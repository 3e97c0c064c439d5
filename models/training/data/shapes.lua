-- --shapes in `train` and `trainer`. A batch is written as its size and length, "8x512", with
-- letters for what else decides its tensors: t for the target's length, p for its tokens of
-- padding, s for the sequences in its rows, and r for its draw of --expert-skew.
local batch_list = require("data.batch_list")
local batches = require("training.batches")
local fail = require("fail")
local sim = require("sim")
local steps = require("sim.steps")

local shapes = {}

local NOTE = "--shapes gives the batches of training, so the other options for the data and the "
  .. "batch size affect only evaluation."

local function refuse(word, reason, ...)
  fail("--shapes: '%s' " .. reason, word, ...)
end

local function number_in(word, digits, least)
  local number = math.tointeger(tonumber(digits))
  if not number or number < least or number > batches.LONGEST then
    refuse(word, "has a number that isn't from %d to %d", least, batches.LONGEST)
  end
  return number
end

local function letters_of(job)
  local options = job.options
  return {
    t = not options.counts_padding,
    p = options.is_trainer,
    s = options.joins_examples,
    r = job.network.has_imbalance,
  }
end

local function read_word(job, word)
  local size, length, rest = word:match("^(%d+)%s*x%s*(%d+)(.*)$")
  if not size or rest:gsub("[tpsr]%d+", "") ~= "" then
    refuse(word, "isn't a batch's size and length, as in 8x512")
  end
  local shape = { size = number_in(word, size, 1), length = number_in(word, length, 1) }
  for letter, digits in rest:gmatch("(%a)(%d+)") do
    if not letters_of(job)[letter] or shape[letter] then
      refuse(word, "has a '%s' that means nothing in this job", letter)
    end
    shape[letter] = number_in(word, digits, (letter == "t" or letter == "s") and 1 or 0)
  end
  if shape.s and (shape.t or shape.p) then
    refuse(word, "has the suffix 's', which can't be combined with the suffix 't' or 'p'")
  elseif job.network.has_imbalance and shape.size > batches.MOST_ROUTED then
    refuse(word, "is over the %d examples that --expert-skew takes", batches.MOST_ROUTED)
  end
  return shape
end

-- Without letters, a batch is what --batch and --seq make of it.
local function key_of_shape(options, shape)
  local size, length = shape.size, shape.length
  local is_joined = options.joins_examples and require("data.joined").is_used(options)
  if shape.s then
    return batches.without_padding(batches.key(size, length, shape.s))
  elseif is_joined and not shape.p and not shape.t then
    return require("data.joined").key_of_shape(options, size, length)
  elseif not options.is_trainer then
    return batches.key(size, length, shape.t or options.target_seq)
  end
  local padding = shape.p or length > 1 and not options.packing and size - 1 or 0
  local third = options.counts_padding and padding or shape.t or options.target_seq
  local key = batches.key(size, length, third)
  return padding > 0 and key or batches.without_padding(key)
end

local function letters_for(options, key)
  local _, _, third = batches.sizes(key)
  if options.joins_examples and not batches.is_padded(key) and third > 0 then
    return "s" .. third
  elseif options.counts_padding then
    return "p" .. third
  end
  local target = third ~= options.target_seq and "t" .. third or ""
  return target .. (options.is_trainer and (batches.is_padded(key) and "p1" or "p0") or "")
end

local function word_of(job, key)
  local routing = ""
  if job.network.has_imbalance then
    local imbalance
    key, imbalance = batches.without_imbalance(key)
    routing = "r" .. imbalance
  end
  local size, length = batches.sizes(key)
  local is_plain = batches.is_padded(key) or not job.options.joins_examples
  is_plain = is_plain and key_of_shape(job.options, { size = size, length = length }) == key
  local letters = is_plain and "" or letters_for(job.options, key)
  return ("%dx%d%s%s"):format(size, length, letters, routing)
end

--- The batches of --shapes, with their routing. Its `batches_of` and `step_count` are always set.
---@param job TrainingJob
---@return BatchList
function shapes.schedule(job)
  local options, has_routing = job.options, job.options.shapes:find("r") ~= nil
  local list = batch_list.read(options.shapes, function(word)
    local shape = read_word(job, word)
    local key = key_of_shape(options, shape)
    return shape.r and batches.with_imbalance(key, shape.r) or key
  end, job.parallel.is_one_process and 1 or sim.ranks())
  list.batches_of = list.batches_of or batch_list.even_steps(options.accumulate)
  list.step_count = list.step_count or (list.length + options.accumulate - 1) // options.accumulate
  steps.note(NOTE)
  return has_routing and list or job.route(list)
end

--- Gives `oomsim shrink` the job's batches, as --shapes would take them.
---@param job TrainingJob
---@param schedule Schedule
---@param batches_of BatchesOfStep
function shapes.publish(job, schedule, batches_of)
  batch_list.publish(schedule, batches_of, function(key)
    return word_of(job, key)
  end)
end

return shapes

-- The lengths of a data set's examples, from a file or from a distribution.
local distributions = require("data.distributions")
local fail = require("fail")
local host = require("host")
local random = require("data.random")
local sim = require("sim")

local source = {}

local LENGTHS_STREAM = 1

---@param lengths string what --lengths says
---@return boolean
function source.is_file(lengths)
  return not distributions.is_one(lengths) or host.kind(lengths) ~= nil
end

---@param options table those of `train`
---@return fun(index: integer): integer
function source.drawn(options)
  local draw = random.stream(options.seed, LENGTHS_STREAM)
  return distributions.parse("--lengths", options.lengths, draw)
end

local function longest_of(lengths)
  local longest = 0
  for i = 1, #lengths do
    longest = math.max(longest, lengths[i])
  end
  return longest
end

local function note_reading(origin, columns, sources, remark)
  local sentence = "Read %d example%s from %s%s. The longest has %d tokens.%s"
  local count, place = #sources, columns ~= "" and ", " .. columns or ""
  local plural = count == 1 and "" or "s"
  sim.note(sentence:format(count, plural, origin.file, place, longest_of(sources), remark or ""))
end

-- A network without a decoder of its own has no use for targets, but a causal one is given a prompt
-- and its completion as one sequence.
local function read_file(options)
  local sources, targets, origin =
    host.lengths(options.lengths, options.lengths_column, options.target_column)
  if not sources then
    fail("%s", targets)
  elseif #targets == 0 then
    note_reading(origin, origin.source, sources)
  elseif options.network_task == "causal" and origin.target_continues_source then
    for i = 1, #sources do
      sources[i] = sources[i] + targets[i]
    end
    local remark = " Assumes that a causal model gets the two columns as one sequence; "
      .. "--lengths-column reads just one."
    note_reading(origin, ("%s plus %s"):format(origin.source, origin.target), sources, remark)
  elseif options.network_task and options.network_task ~= "seq2seq" then
    local remark = (" The model has no use for %s."):format(origin.target)
    note_reading(origin, origin.source, sources, remark)
  else
    local remark = " The longest target, in %s, has %d."
    note_reading(origin, origin.source, sources, remark:format(origin.target, longest_of(targets)))
    return sources, targets
  end
  return sources
end

---@param options table those of `train`, and the network's task as `network_task`
---@param count integer how many to draw, if --examples doesn't say
---@return integer[] sources
---@return integer[]? targets
function source.read(options, count)
  if source.is_file(options.lengths) then
    return read_file(options)
  end
  local sources, length_of = {}, source.drawn(options)
  if options.packing and not options.examples then
    return require("data.packing").draw(options, length_of, count)
  end
  for index = 1, options.examples or count do
    sources[index] = length_of(index)
  end
  return sources
end

return source

-- Learns from the recordings all that goes into the file, except how well it does at its checks.
local host = require("host")
local program = require("commands.record.generalize.program")
local recorded_device = require("recording")
local refusal = require("commands.record.generalize.refusal")
local samples = require("commands.record.generalize.samples")
local statements = require("commands.record.generalize.statements")

local draft = {}

---@class Draft
---@field functions table<string, string> the body of each
---@field dimensions table[] as the file declares them
---@field most_product integer
---@field first_steps LearnedStep[]
---@field steady_step LearnedStep
---@field assumptions string[]
---@field runs { name: string, options: table, steps: integer, is_check: boolean }[] one for each
--- recording: the options with which the scenario does the same
---@field learned_shapes string[]
---@field checked_shapes string[]

-- What comes and goes for no known reason may be this share of the peak.
local MOST_UNEXPLAINED = 0.01

local function largest_of(list, field)
  local largest = list[1]
  for _, item in ipairs(list) do
    largest = item[field] > largest[field] and item or largest
  end
  return largest
end

local function describe_gaps(learned, peak)
  local sentences = {}
  local bound, unexplained =
    largest_of(learned.bounds, "excess"), largest_of(learned.unexplained, "bytes")
  if bound then
    local text = "Of the scenario's tensor sizes, %d follow%s no formula, so an upper bound is "
      .. "used for each. At the recorded shapes a bound is at most %s too large, at %s."
    local count = #learned.bounds
    sentences[1] = text:format(
      count,
      count == 1 and "s" or "",
      host.size_text(bound.excess),
      refusal.place(bound.site)
    )
  end
  if unexplained and unexplained.bytes > MOST_UNEXPLAINED * peak then
    local cause = "the steps differ in a way that neither the batch's shape nor the step's number "
      .. "explains. Does the script branch on a random number, or on a tensor's value?"
    refusal.at(unexplained.site, cause)
  elseif unexplained then
    local text = "Some tensors are allocated or freed in only some steps, whatever the batch's "
      .. "shape, and the scenario treats all steps alike. The largest has %s, at %s."
    table.insert(
      sentences,
      text:format(host.size_text(unexplained.bytes), refusal.place(unexplained.site))
    )
  end
  return sentences
end

-- No other step shows whether what the first one did came from its place or from its shape.
local function describe_first_shape(read)
  local first, smaller, larger = read.learned_from[1][1].values, 0, 0
  for _, shape in
    ipairs(read.axes.follows_loader and #read.learned_from == 1 and read.space.shapes or {})
  do
    smaller = smaller + (samples.product(shape.values) < samples.product(first) and 1 or 0)
    larger = larger + (samples.product(shape.values) > samples.product(first) and 1 or 0)
  end
  local text = "The first batch was also the %s. Assumes that allocations seen only in that batch "
    .. "are due to its being first, and not to its size; recording with {seq} in the command "
    .. "would settle that."
  return (smaller == 0) ~= (larger == 0) and text:format(smaller == 0 and "smallest" or "largest")
    or nil
end

local function write_functions(learned, axes)
  local functions, follows_longest = {}, false
  for _, kind in ipairs(program.KINDS) do
    local block = learned.blocks[kind]
    local style =
      { follows_longest = follows_longest or kind == "setup" and axes.of_placeholder.seq }
    functions[kind] = block and table.concat(statements.of_block(block, style), "\n")
    follows_longest = follows_longest or style.has_used_longest
  end
  return functions, follows_longest
end

local function greatest_divisor(a, b)
  return b == 0 and a or greatest_divisor(b, a % b)
end

local function declare_dimensions(names, recordings, defaults)
  local declared, most_product = {}, 1
  for i, name in ipairs(names) do
    declared[i] = { name = name, least = math.maxinteger, most = 0, multiple_of = 0 }
  end
  for _, recording in ipairs(recordings) do
    for _, segment in ipairs(recording.segments) do
      for i, value in ipairs(segment.values) do
        local dimension = declared[i]
        dimension.least, dimension.most =
          math.min(dimension.least, value), math.max(dimension.most, value)
        dimension.multiple_of = greatest_divisor(value, dimension.multiple_of)
        dimension.default = defaults[dimension.name] or dimension.most
      end
      most_product = math.max(most_product, samples.product(segment.values))
    end
  end
  return declared, most_product
end

local function batch_shapes(names, recording)
  local list = {}
  for _, segment in ipairs(recording.segments) do
    local value_of = { batch = 1, seq = 1 }
    for i, name in ipairs(names) do
      value_of[name] = segment.values[i]
    end
    if segment.kind == "train" or segment.kind == "evaluate" then
      list[#list + 1] = value_of.batch .. "x" .. value_of.seq
    end
  end
  return table.concat(list, ",")
end

local function run_of(axes, recording)
  local options = { steps = #recording.steps }
  local has_list = axes.follows_loader and (axes.of_label.batch or axes.of_label.seq)
  for name, position in pairs(axes.of_placeholder) do
    options[name] = recording.values[position]
  end
  options.shapes = has_list and batch_shapes(axes.names, recording) or nil
  return { name = recording.name, options = options, is_check = recording.is_check }
end

local function list_shapes(read, recordings)
  local learned, checked = {}, {}
  for _, recording in ipairs(#recordings > 1 and recordings or {}) do
    table.insert(recording.is_check and checked or learned, table.concat(recording.values, " x "))
  end
  for _, shape in ipairs(#recordings == 1 and read.space.shapes or {}) do
    table.insert(shape.is_held_out and checked or learned, table.concat(shape.values, " x "))
  end
  return learned, checked
end

---@param request { dimensions: string[], defaults: table, recordings: table[], attempt: integer }
---@return Draft
function draft.learn(request)
  local recordings = request.recordings
  -- The scratch of a sum depends on the card and the release.
  recorded_device.about({ recorded = recordings[1].options, words = {}, notes = {}, ranks = 1 })
  local read = samples.read(request)
  local learned = program.learn(read.space, read.learned_from)
  local result = { first_steps = read.first_steps, steady_step = read.steady_step, runs = {} }
  local peak = 0
  for i, recording in ipairs(recordings) do
    result.runs[i] = run_of(read.axes, recording)
    peak = math.max(peak, recording.is_check and 0 or recording.peak_allocated)
  end
  result.assumptions = describe_gaps(learned, peak)
  result.assumptions[#result.assumptions + 1] = describe_first_shape(read)
  result.functions, result.follows_longest = write_functions(learned, read.axes)
  result.has_thresholds = read.space.has_thresholds
  result.dimensions, result.most_product =
    declare_dimensions(read.axes.names, recordings, request.defaults)
  result.learned_shapes, result.checked_shapes = list_shapes(read, recordings)
  result.shape_names =
    table.concat(#recordings > 1 and request.dimensions or read.axes.names, " x ")
  return result
end

return draft

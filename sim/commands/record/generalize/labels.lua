-- Gives each segment its shape: the placeholders' values, and what the script's own data loader
-- varies. That shows in the size of the first tensor that the model is called with.
local fail = require("fail")

local labels = {}

local function axes_of(segment)
  if not segment.axes then
    segment.axes = {}
    for digits in (segment.label or ""):gmatch("%d+") do
      table.insert(segment.axes, math.tointeger(tonumber(digits)))
    end
  end
  return segment.axes
end

local function training_batches(recording)
  local list = {}
  for _, step in ipairs(recording.steps) do
    for _, segment in ipairs(step) do
      list[#list + 1] = segment.kind == "train" and axes_of(segment)[1] and segment.axes or nil
    end
  end
  return list
end

local function varies(batches, axis)
  for _, axes in ipairs(batches) do
    if axes[axis] ~= batches[1][axis] then
      return true
    end
  end
  return false
end

local function position_of(list, name)
  for i, item in ipairs(list) do
    if item == name then
      return i
    end
  end
end

local function always_agree(batches, a, b)
  for _, axes in ipairs(batches) do
    if axes[a] ~= axes[b] then
      return false
    end
  end
  return true
end

local function varying_axis(recordings, first_axis)
  local found
  for _, recording in ipairs(recordings) do
    local batches = training_batches(recording)
    for axis = first_axis, #(batches[1] or {}) do
      if varies(batches, axis) and not always_agree(batches, axis, found or axis) then
        fail(
          "the script can't be learned: its inputs vary in two dimensions besides the batch size"
        )
      end
      found = found or varies(batches, axis) and axis or nil
    end
  end
  return found
end

-- Whether the first axis is the batch's: it is what {batch} says, or the same in every recording.
local function starts_with_batch(recordings, batch_position)
  local expected
  for _, recording in ipairs(recordings) do
    local size = (training_batches(recording)[1] or {})[1]
    expected = batch_position and recording.values[batch_position] or expected or size
    if not size or size ~= expected then
      return false
    end
  end
  return true
end

---@class Axes
---@field names string[] of all dimensions
---@field of_label table<string, integer> the axis of each that the data loader decides
---@field of_placeholder table<string, integer> each one's place among the placeholders
---@field follows_loader boolean the shape may change within a recording

---@param placeholders string[]
---@param recordings { steps: Segment[][], values: integer[] }[]
---@return Axes
function labels.find_axes(placeholders, recordings)
  local axes = { names = table.move(placeholders, 1, #placeholders, 1, {}), of_label = {} }
  axes.of_placeholder = {}
  for i, name in ipairs(placeholders) do
    axes.of_placeholder[name] = i
  end
  local has_batch = starts_with_batch(recordings, axes.of_placeholder.batch)
  if not axes.of_placeholder.seq then
    local is_tokens = #placeholders == 0 and #(training_batches(recordings[1])[1] or {}) == 2
    axes.of_label.seq = varying_axis(recordings, has_batch and 2 or 1) or is_tokens and 2 or nil
    axes.names[#axes.names + 1] = axes.of_label.seq and "seq"
  end
  axes.follows_loader = axes.of_label.seq ~= nil or #placeholders == 0
  if has_batch and (axes.follows_loader or not axes.of_placeholder.batch) then
    axes.of_label.batch = 1
    if not position_of(axes.names, "batch") then
      table.insert(axes.names, 1, "batch")
    end
  end
  return axes
end

local function first_labelled(recording)
  for _, step in ipairs(recording.steps) do
    for _, segment in ipairs(step) do
      if axes_of(segment)[1] then
        return segment.axes
      end
    end
  end
end

--- Sets each segment's `values`. One without a batch of its own has the latest, or else the first.
---@param axes Axes
---@param recording { steps: Segment[][], values: integer[] }
function labels.assign(axes, recording)
  local latest = axes.follows_loader and first_labelled(recording) or training_batches(recording)[1]
  for _, step in ipairs(recording.steps) do
    for _, segment in ipairs(step) do
      local is_batch = segment.kind == "train" or segment.kind == "evaluate"
      latest = axes.follows_loader and is_batch and axes_of(segment)[1] and segment.axes or latest
      segment.values = {}
      for i, name in ipairs(axes.names) do
        segment.values[i] = axes.of_label[name] and (latest[axes.of_label[name]] or 1)
          or recording.values[axes.of_placeholder[name]]
      end
    end
  end
end

return labels

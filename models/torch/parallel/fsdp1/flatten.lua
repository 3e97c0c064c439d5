-- How FullyShardedDataParallel makes a unit's flat parameter: it moves the unit to the GPU, joins
-- its parameters end to end, and keeps this rank's part.
local buckets = require("torch.parallel.buckets")
local fail = require("fail")
local members = require("torch.parallel.fsdp.members")
local module = require("torch.nn.module")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

---@class FlatLayout
---@field parameters Tensor[]
---@field starts integer[] where each begins
---@field numel integer
---@field dtype Dtype
---@field is_trained boolean whether any of them is
---@field shard Tensor on the GPU, until its last use

local ALIGNMENT_BYTES = 16

local function round_up(count, multiple)
  return shapes.ceil_div(count, multiple) * multiple
end

local function breadth_first(owner)
  local queue, position = { owner }, 1
  while queue[position] do
    local children = members.free_children(queue[position])
    table.move(children, 1, #children, #queue + 1, queue)
    position = position + 1
  end
  return queue
end

-- Returns the unit's buffers.
local function move_to_gpu(owner)
  local modules, buffers = breadth_first(owner), {}
  for _, place in ipairs(members.places(modules, "is_parameter")) do
    members.move_whole(place.member, "FlatParameter")
  end
  for i, place in ipairs(members.places(modules, "is_buffer")) do
    module.move_to_gpu(place.member, place.scope, place.name)
    buffers[i] = place.member
  end
  return buffers
end

local function check_uniform(job, first, place)
  local parameter, name = place.member, ("%s.%s"):format(place.scope.name, place.name)
  if not parameter.dtype.floating then
    local remedy = "store 4-bit weights in the model's dtype (bnb_4bit_quant_storage)"
    fail("FSDP 1 can't flatten %s, which is %s; %s", name, parameter.dtype.name, remedy)
  elseif parameter.dtype ~= first.dtype then
    local message = "FSDP 1 needs all parameters of a wrapped module to have one dtype, but %s is "
      .. "%s and others are %s"
    fail(message, name, parameter.dtype.name, first.dtype.name)
  elseif not job.uses_originals and not parameter.grad_fn ~= not first.grad_fn then
    fail(
      "FSDP 1 needs use_orig_params, as the wrapped module that holds %s has both frozen and "
        .. "trained parameters",
      name
    )
  end
end

-- With use_orig_params each parameter is aligned, and the end is padded for the ranks.
local function lay_out(job, places)
  local first = places[1].member
  local layout = { parameters = {}, starts = {}, numel = 0, dtype = first.dtype }
  local alignment = ALIGNMENT_BYTES // (job.param_dtype or first.dtype).size
  for i, place in ipairs(places) do
    check_uniform(job, first, place)
    layout.parameters[i] = place.member
    layout.starts[i] = round_up(layout.numel, job.uses_originals and alignment or 1)
    layout.numel = layout.starts[i] + place.member:numel()
    layout.is_trained = layout.is_trained or place.member.grad_fn ~= nil
  end
  layout.numel = round_up(layout.numel, job.uses_originals and job.ranks or 1)
  return layout
end

local function broadcast(job, buffers, whole)
  local states = table.move(whole, 1, #whole, #buffers + 1, buffers)
  for _ = 1, job.is_hybrid and 2 or 1 do
    buckets.broadcast(states)
  end
end

local function new_parameter(count, dtype)
  return tensor.categorize(tensor.new("FlatParameter", { count }, dtype), "parameters")
end

---@param job Fsdp1Job
---@param owner Module
---@return FlatLayout? layout unless the unit has no parameters
return function(job, owner)
  local buffers, whole = move_to_gpu(owner), {}
  local places = members.places(members.modules({ owner }, true), "is_parameter")
  if #places == 0 then
    return nil
  end
  local layout = lay_out(job, places)
  for i, place in ipairs(places) do
    whole[i], place.member.is_tied = place.member.moved, place.is_tied
    members.hand_over(place)
  end
  if job.syncs_states then
    broadcast(job, buffers, whole)
  end
  local flat = new_parameter(layout.numel, layout.dtype)
  layout.shard = job.is_replicated and flat
    or new_parameter(shapes.ceil_div(layout.numel, job.ranks), layout.dtype)
  tensor.use_all({ flat, whole })
  return layout
end

-- How fully_shard's shards get to where they stay. Every parameter is split along its first
-- dimension, and padded so that all ranks have as much.
local fail = require("fail")
local members = require("torch.parallel.fsdp.members")
local module = require("torch.nn.module")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

local shards = {}

--- Gives a parameter its `shard`, which is still on the host.
---@param job FsdpJob
---@param place FsdpPlace
---@return Tensor parameter
function shards.cut(job, place)
  local parameter = place.member
  local shape = shapes.copy(parameter.shape)
  if #shape == 0 then
    fail("fully_shard can't shard %s.%s, which has no dimensions", place.scope.name, place.name)
  end
  shape[1] = shapes.ceil_div(shape[1], job.ranks)
  members.hand_over(place)
  local shard = module.Parameter(shape):requires_grad_(parameter.is_trained)
  shard.dtype, shard.is_shard, shard.place, parameter.shard = parameter.dtype, true, place, shard
  if parameter.dtype.floating then
    parameter.dtype = job.param_dtype or parameter.dtype
  end
  return parameter
end

--- Makes a shard on the GPU. If it is offloaded, it is there only for a moment.
---@param job FsdpJob
---@param shard Tensor
function shards.allocate(job, shard)
  if job.offloads then
    tensor.use(tensor.categorize(tensor.new("fully_shard", shard.shape, shard.dtype), "parameters"))
  else
    module.move_to_gpu(shard, shard.place.scope, shard.place.name)
  end
end

-- distribute_tensor pads the chunks that are short, and scatters them. A tied weight comes once
-- for each of its names, and the extra shard is returned.
local function scatter(job, parameter, is_repeat)
  local shard, padded = parameter.shard, {}
  for i = 1, job.ranks - parameter.shape[1] // shard.shape[1] do
    padded[i] = tensor.new("pad", shard.shape, shard.dtype)
  end
  local extra = is_repeat and tensor.new("fully_shard", shard.shape, shard.dtype)
  if not is_repeat then
    shards.allocate(job, shard)
  end
  tensor.use_all({ padded, extra or false })
  return not job.offloads and extra or false
end

--- Rank 0 has the weights on the host, and sends one whole parameter after the other.
---@param job FsdpJob
---@param network Module
function shards.load_from_rank_0(job, network)
  local previous, extras, is_loaded = false, {}, {}
  for _, entry in ipairs(network:named_modules(true)) do
    for _, parameter in ipairs(entry.module:own("is_parameter")) do
      local outer = tensor.enter(parameter.scope)
      local whole = tensor.new("load_state_dict", parameter.shape, parameter.shard.dtype)
      tensor.use(tensor.categorize(whole, "parameters"), previous)
      extras[#extras + 1] = scatter(job, parameter, is_loaded[parameter])
      tensor.enter(outer)
      previous, is_loaded[parameter] = whole, true
    end
  end
  tensor.use_all({ previous, extras })
end

return shards

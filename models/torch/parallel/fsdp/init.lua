-- FSDP 2, as fully_shard on each unit and then on the whole network. Each rank keeps one shard of
-- every parameter, of its gradient and of its optimizer state.
local fail = require("fail")
local hooks = require("torch.parallel.fsdp.hooks")
local members = require("torch.parallel.fsdp.members")
local module = require("torch.nn.module")
local new_unit = require("torch.parallel.fsdp.unit")
local release = require("release")
local shards = require("torch.parallel.fsdp.shards")
local steps = require("sim.steps")
local tensor = require("torch.tensor")
local words = require("words")

---@class FsdpOptions
---@field dtype? Dtype of the floating parameters; by default they keep theirs
---@field is_unit? fun(module: Module, name: string): boolean by default, whether it has is_layer
---@field units? Module[] in place of is_unit, in the order in which they are sharded. With them,
--- the network may be on the GPU already, as a quantized one is
---@field last_unit? Module[] modules that make one more unit, which stays gathered after forward
---@field param_dtype? Dtype that of MixedPrecisionPolicy, which is also its reduce_dtype
---@field reshard_after_forward? boolean true by default; the root never does
---@field shard_size? integer ranks that share one copy of the network; by default all
---@field cpu_offload? boolean
---@field load_from_rank_0? boolean shards on the meta device, and then broadcasts the weights
---@field no_sync? boolean gives the network a `no_sync`, as set_requires_gradient_sync(False)

local OPTION_KEYS = words.set([[dtype is_unit units last_unit param_dtype reshard_after_forward
  shard_size cpu_offload load_from_rank_0 no_sync]])

local function move_buffers(modules, dtype)
  for _, place in ipairs(members.places(modules, "is_buffer")) do
    module.move_to_gpu(place.member, place.scope, place.name, dtype)
  end
end

-- Parameters that hold integers, as 4-bit weights do by default, stay whole on every rank.
local function places_to_shard(modules, dtype)
  local places = {}
  for _, place in ipairs(members.places(modules, "is_parameter")) do
    local parameter = place.member
    if parameter.dtype.floating then
      parameter.dtype = not parameter.keeps_dtype and dtype or parameter.dtype
      places[#places + 1] = place
    else
      module.move_to_gpu(parameter, place.scope, place.name)
    end
  end
  return places
end

-- A unit is moved to the GPU whole, and only then sharded.
local function shard_unit(job, owners, options)
  local modules, parameters, whole = members.modules(owners), {}, {}
  local places, outer = places_to_shard(modules, options.dtype), tensor.enter(owners[1].scope)
  if not options.load_from_rank_0 then
    for i, place in ipairs(places) do
      whole[i] = members.move_whole(place.member, "fully_shard")
    end
    move_buffers(modules, options.dtype)
  end
  for i, place in ipairs(places) do
    parameters[i] = shards.cut(job, place)
    if not options.load_from_rank_0 then
      shards.allocate(job, parameters[i].shard)
    end
  end
  tensor.use_all(whole)
  tensor.enter(outer)
  return new_unit(job, owners, parameters)
end

local function has_is_layer(candidate)
  return candidate.is_layer
end

local function check(network, options)
  local first = network:parameters()[1]
  if not release.has_fully_shard then
    fail("FSDP's fully_shard needs PyTorch 2.6 or later")
  elseif steps.ranks == 1 then
    fail("FSDP needs more than one GPU")
  elseif first and not first.on_host and not options.units then
    fail("fully_shard moves the model to the GPU itself, so don't call cuda() first")
  end
end

local function list_shards(network)
  local list_parameters = network.parameters
  function network.parameters()
    local list = list_parameters(network)
    for i, parameter in ipairs(list) do
      list[i] = parameter.shard or parameter
      list[i].name = parameter.name
    end
    return list
  end
end

local function chosen_modules(network, options)
  local chosen, is_unit = {}, options.is_unit or has_is_layer
  for _, each in ipairs(members.modules({ network })) do
    if each ~= network and is_unit(each, each.scope.name) then
      chosen[#chosen + 1] = each
    end
  end
  return chosen
end

local function make_units(job, network, options)
  local units = {}
  for _, owner in ipairs(options.units or chosen_modules(network, options)) do
    units[owner] = shard_unit(job, { owner }, options)
    units[owner].stays_gathered = options.reshard_after_forward == false
  end
  for _, owners in ipairs({ options.last_unit or {}, { network } }) do
    if #owners > 0 then
      units[owners[1]] = shard_unit(job, owners, options)
      units[owners[1]].stays_gathered = true
    end
  end
  for _, entry in ipairs(network:named_modules()) do
    local unit = units[entry.module]
    if unit then
      table.insert(job.units, unit)
      unit.number = #job.units
    end
  end
end

--- Shards a network that is on the host. Its `parameters()` are then this rank's shards.
---@param network Module
---@param options? FsdpOptions
---@return Module network
return function(network, options)
  options = options or {}
  words.check_keys(options, OPTION_KEYS, "fully_shard")
  check(network, options)
  network:name_modules()
  members.take_over(network)
  local ranks, all_modules = options.shard_size or steps.ranks, members.modules({ network })
  local job = { units = {}, order = {}, ranks = ranks, is_hybrid = ranks < steps.ranks }
  job.offloads, job.param_dtype = options.cpu_offload, options.param_dtype
  make_units(job, network, options)
  if options.load_from_rank_0 then
    shards.load_from_rank_0(job, network)
    move_buffers(all_modules, options.dtype)
  end
  list_shards(network)
  network.no_sync = options.no_sync and hooks.no_sync_of(job) or nil
  steps.note("Assumes that every rank's FSDP shards are as large as rank 0's, the largest.")
  return network
end

-- --fsdp: plain fully_shard, on the modules that the transformers class lists in _no_split_modules.
-- For most networks these are the layers.
local sim = require("sim")
local single = require("training.parallel.single")
local torch = require("torch")
local units = require("training.parallel.fsdp_units")

---@type ParallelMode
local fsdp = setmetatable({}, { __index = single })

function fsdp.conflict(options)
  if options.precision:match("^apex") then
    return ("--precision %s is modelled on one GPU and with DDP only"):format(options.precision)
  elseif options.world == 1 then
    return "--fsdp shards the job over several GPUs, so give their number, as in --world 8"
  end
end

-- The network stays on the host, since fully_shard moves one unit at a time.
function fsdp.place() end

function fsdp.wrap(job)
  local network, options = job.network, job.options
  local is_unit = not options.fsdp_layers and units.listed(network, "--fsdp-layers") or nil
  if options.optimizer == "adafactor" then
    sim.note(
      "The Adafactor of transformers fails under FSDP. Assumes an Adafactor that factors each "
        .. "shard."
    )
  end
  if job.autocast and not job.dtype then
    sim.note(
      "FSDP has no mixed-precision policy here, so it gathers and reduces in fp32. --fsdp-config "
        .. "sets it up as accelerate does, with one."
    )
  end
  torch.fully_shard(network, { dtype = job.dtype, is_unit = is_unit })
end

return fsdp

-- The options of FSDP as accelerate sets it up. training/parallel/fsdp_accelerate.lua does that.
local release = require("release")
local sim = require("sim")

---@type Method
local fsdp = {}

local SYNC_EACH_BATCH = {
  "sync-each-batch",
  "with gradient accumulation, reduce the gradients across GPUs after every batch, and not only "
    .. "after the last",
  default = false,
}

fsdp.train = {
  SYNC_EACH_BATCH,
  {
    "fsdp-config",
    "use FSDP as accelerate sets it up, from the fsdp_config section of its config",
    kind = "text",
    value = "JSON|FILE",
  },
}

fsdp.trainer = {
  SYNC_EACH_BATCH,
  {
    "fsdp",
    "use FSDP in place of DDP: true, or words such as full_shard, shard_grad_op, auto_wrap and "
      .. "offload",
    kind = "text",
    value = "WORD...",
  },
  { "fsdp-config", "the settings of --fsdp", kind = "text", value = "JSON|FILE" },
  {
    "accelerate-fsdp-config",
    "use FSDP with the fsdp_config section of an accelerate config",
    kind = "text",
    value = "JSON|FILE",
  },
}

function fsdp.translate(arguments, options)
  local words = arguments.fsdp and arguments.fsdp:lower()
  local given = setmetatable({}, { __index = arguments })
  given.fsdp = words and words ~= "false" and words:find("%S") and words or false
  if given.fsdp or arguments.accelerate_fsdp_config then
    options.fsdp_settings = require("training.parallel.fsdp_settings").of_trainer(given)
  end
  if arguments.fsdp_config and not given.fsdp then
    sim.note("--fsdp_config makes no difference without --fsdp.")
  end
  options.sync_each_batch = arguments.sync_each_batch and release.trainer_can_sync_each_batch
  if arguments.sync_each_batch and not options.sync_each_batch then
    sim.note(("transformers %s ignores sync_each_batch."):format(release.transformers))
  end
end

-- The loops put a step's earlier batches under the model's no_sync, if it has one.
local function drop_no_sync(job)
  local mode = job.parallel
  local function wrap(wrapped)
    mode.wrap(wrapped)
    wrapped.model.no_sync = false
  end
  job.parallel = setmetatable({ wrap = wrap }, { __index = mode })
end

function fsdp.adapt(job)
  local source = job.options.fsdp_config
  job.fsdp = job.options.fsdp_settings
    or source and require("training.parallel.fsdp_settings").of_train(source)
  if job.fsdp and job.fsdp.cpu_ram_efficient_loading and release.fsdp_quantizes_to_host then
    job.keeps_weights_on_host = true
  end
  if job.options.sync_each_batch then
    drop_no_sync(job)
  end
end

return fsdp

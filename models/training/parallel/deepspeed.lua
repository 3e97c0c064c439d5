-- --deepspeed and --zero: DeepSpeed's engine, as Trainer and accelerate set it up. With fp16 or
-- bf16 it casts the weights themselves, so there is no autocast and no GradScaler.
local backward = require("torch.backward")
local config_of = require("training.deepspeed.config")
local engines = require("torch.parallel.deepspeed")
local fail = require("fail")
local host_memory = require("training.host_memory")
local loading = require("training.loading")
local sim = require("sim")
local torch = require("torch")
local words = require("words")

---@type ParallelMode
local deepspeed = { is_one_process = false }

function deepspeed.conflict(options)
  if options.fsdp or options.shard or options.data_parallel then
    local other = options.fsdp and "--fsdp" or options.shard and "--shard" or "--data-parallel"
    return "DeepSpeed can't be combined with " .. other
  elseif options.precision:match("^apex") then
    return ("DeepSpeed can't be combined with --precision %s"):format(options.precision)
  end
end

local function is_in_checkpoint(member)
  return not member:find("^lora_") and member ~= "modules_to_save"
end

local function is_quantized(network)
  for _, parameter in ipairs(network:parameters()) do
    if parameter.is_quantized then
      return true
    end
  end
  return false
end

-- peft makes the adapters in the dtype of the layers below, and then casts them. TRL 1.20 tells it
-- not to.
local function add_adapters(network, dtype, options)
  local final_dtypes = {}
  local is_trl = options.framework == "trl" and not options.has_old_trl
    or options.dpo and options.dpo_loss == "fused"
  for _, entry in ipairs(network:named_modules()) do
    for _, parameter in ipairs(entry.module:own("is_parameter")) do
      if parameter.on_host then
        final_dtypes[parameter] = not is_trl and parameter.keeps_dtype and parameter.dtype or nil
        parameter.dtype = dtype
        loading.place(parameter, entry.module.scope)
      end
    end
  end
  loading.recast(network, function(parameter)
    return final_dtypes[parameter]
  end)
end

-- DeepSpeed doesn't cast a network that zero.Init has built, so its adapters keep their dtype.
local function load_partitioned(job)
  local network, dtype = job.network, job.deepspeed.init_dtype
  if job.deepspeed.dtype and dtype ~= job.deepspeed.dtype then
    local section = job.options.precision:sub(1, 4)
    local sentence = "The ds_config has no '%s' section, so zero.Init makes the weights in fp32, "
      .. 'and they stay so. Add "%s": {"enabled": "auto"}.'
    sim.note(sentence:format(section, section))
  end
  local zero_init = require("torch.parallel.deepspeed.stage3.zero_init")
  zero_init(network, job.dtype or torch.float32, job.deepspeed, is_in_checkpoint)
  add_adapters(network, dtype, job.options)
end

local function has_zero_init(job)
  return job.deepspeed.stage == 3 and job.options.zero3_init and not is_quantized(job.network)
end

local function load(job)
  local config = job.deepspeed
  if has_zero_init(job) then
    return load_partitioned(job)
  elseif config.stage == 3 and job.options.quantize == "int8" then
    fail(
      "ZeRO-3 with 8-bit weights isn't modelled, since 8-bit layers keep the weights that ZeRO-3 "
        .. "would free"
    )
  elseif not config.dtype and job.dtype and config.stage > 0 then
    fail("DeepSpeed with %s weights is modelled only with bf16 or fp16 on", job.dtype.name)
  end
  loading.recast(job.network, function(parameter)
    return parameter.dtype.floating and config.dtype or nil
  end)
  job.network:cuda(job.dtype)
end

local function initialize(job, groups, new_optimizer)
  local engine = engines.initialize(job.network, groups, new_optimizer, job.deepspeed)
  for _, what in ipairs(words.sorted_keys(engine.on_host)) do
    host_memory.add(job.options, what, engine.on_host[what])
  end
  return engine
end

local function configure(job, is_reference)
  job.deepspeed, job.autocast = config_of(job.options, job.network, is_reference), nil
end

function deepspeed.place(job)
  configure(job)
  load(job)
end

--- DPO's reference gets its engine first. Only zero.Init has the other network on the GPU by then.
---@param job TrainingJob
---@param reference TrainingJob
function deepspeed.place_with_reference(job, reference)
  configure(job)
  configure(reference, true)
  if has_zero_init(job) then
    load(job)
  end
  load(reference)
  initialize(reference, {})
  if not has_zero_init(job) then
    load(job)
  end
end

function deepspeed.wrap() end

-- An optimizer that the ds_config names gets all the trained parameters as one group.
local function groups_for(job, given)
  local groups, trained = {}, {}
  for _, group in ipairs(given) do
    groups[#groups + 1] = #group > 0 and group or nil
  end
  for _, parameter in ipairs(job.parameters) do
    trained[#trained + 1] = parameter.grad_fn and parameter or nil
  end
  return job.deepspeed.has_own_optimizer and { trained } or groups
end

local function note_assumptions(job)
  local config, options = job.deepspeed, job.options
  sim.note("Assumes DeepSpeed 0.20.")
  if config.overlap_comm and config.stage > 0 then
    sim.note(
      "Assumes that the work on overlap_comm's streams finishes at once. On a real GPU their "
        .. "blocks are freed later, so more may be reserved."
    )
  end
  if config.stage == 3 and config.dtype == torch.float16 and job.model_type == "t5" then
    sim.note("Assumes that all of T5's weights are fp16. ZeRO-3 keeps those of wo in fp32.")
  end
  local is_replaced = config.has_own_optimizer or config.offload_optimizer
  if is_replaced and options.optimizer ~= "adamw" and options.optimizer ~= "adamw-fused" then
    sim.note(("DeepSpeed's own Adam takes the place of %s."):format(options.optimizer))
  end
end

local function take_over_loop(job, engine)
  function job.backward(_, loss, synchronizes)
    engine.is_boundary = synchronizes
    -- It comes first, since what the graph holds lives until the engine's backward has returned.
    backward.at_end(function()
      engine:after_backward()
    end)
    loss:backward({ retain_graph = job.options.leak == "graph" })
  end
  function job.optimize(_, overflowed)
    engine:step(overflowed and job.deepspeed.dtype == torch.float16)
  end
  -- The loop then tells a step's last batch from the others.
  function job.model.no_sync(_, body, ...)
    return body(...)
  end
end

function deepspeed.build_optimizer(job, groups, class, settings)
  local config = job.deepspeed
  if config.has_own_optimizer then
    local fused = config.has_fused_adam and require("torch.parallel.deepspeed.fused_adam")
    class, settings = fused or torch.optim.AdamW, nil
  end
  note_assumptions(job)
  -- peft puts a PeftModel and a LoraModel around the network.
  job.network.python_wrappers = job.options.lora > 0 and 2 or 0
  local function new_optimizer(masters)
    return class(masters, settings)
  end
  local engine = initialize(job, groups_for(job, groups), new_optimizer)
  sim.end_phase("model")
  take_over_loop(job, engine)
  return torch.optim.SGD(groups) -- has no state; the loop only calls its zero_grad
end

return deepspeed

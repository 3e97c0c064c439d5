-- Sets a training job up from the options of `train`. `trainer` translates its own into those.
local fail = require("fail")
local methods = require("training.methods")
local optimizers = require("training.optimizers")
local parallel = require("training.parallel")
local sim = require("sim")
local torch = require("torch")
local words = require("words")

---@class TrainingJob
---@field options table
---@field network Module
---@field model_type? string of a built-in network
---@field model Module the network, or its parallel wrapper
---@field parallel ParallelMode
---@field parameters Tensor[] those that the optimizer sees
---@field optimizer Optimizer
---@field scaler GradScaler
---@field dtype? Dtype of the weights, unless it is float32
---@field autocast? Dtype
---@field autocasts_in_model? boolean the network's forward enters autocast, and the loop doesn't
---@field recipe? string jobs with one recipe have the same tape for the same batch
---@field around_batch fun(body: function, ...) runs a batch's forward and backward
---@field around_backward fun(body: function)
---@field on_main_rank fun(body: function, ...) runs what only the rank with the optimizer does
---@field compute_loss? fun(job: TrainingJob, batch: Batch): Outputs in place of the model's call
---@field route fun(schedule: Schedule): Schedule gives the training batches their routing
---@field backward fun(job: TrainingJob, loss: Tensor, synchronizes: boolean)
---@field optimize fun(job: TrainingJob, overflowed: boolean) clips, steps and drops the gradients

local jobs = {}

local AUTOCAST_DTYPES = { fp16 = torch.float16, bf16 = torch.bfloat16 }

-- These options decide which batches come, or where they run, but not what a batch of a given size
-- allocates. So they are left out of the recipe.
local BEYOND_A_BATCH = words.set([[capacity outside alloc_conf memory_fraction addresses seed steps
  epochs batch seq lengths examples sampler longest_first max_length pad_to padding
  empty_cache_every shapes runs_all_shapes]])

local function spelt_out(value)
  if type(value) ~= "table" then
    return ("%q"):format(tostring(value))
  end
  local entries = {}
  for key, item in pairs(value) do
    entries[#entries + 1] = ("%q=%s"):format(tostring(key), spelt_out(item))
  end
  table.sort(entries)
  return "{" .. table.concat(entries, " ") .. "}"
end

-- Spells out every option that changes what a batch allocates. Runs that agree in it share tapes.
local function recipe_of(options)
  local settings = {}
  for name, value in pairs(options) do
    if not BEYOND_A_BATCH[name] then
      settings[name] = value
    end
  end
  -- A batch only asks whether its loss is divided, and not by how much.
  settings.accumulate = math.min(options.accumulate, 2)
  return spelt_out(settings)
end

local function freeze(network, list)
  local parameters = network:parameters()
  for word in list:gmatch("[^,]+") do
    local found = false
    for _, parameter in ipairs(parameters) do
      if parameter.name:find(word, 1, true) then
        parameter:requires_grad_(false)
        found = true
      end
    end
    if not found then
      sim.note(("In --freeze, '%s' matches no parameter's name."):format(word))
    end
  end
end

local function call(body, ...)
  return body(...)
end

local function unchanged(schedule)
  return schedule
end

local function on_first_rank(body, ...)
  return sim.on_rank(0, body, ...)
end

local function backward(job, loss)
  local scaled = job.scaler:scale(loss)
  job.around_backward(function()
    scaled:backward({ retain_graph = job.options.leak == "graph" })
  end)
end

---@param job TrainingJob
function jobs.zero_grad(job)
  local form = job.options.zero_grad
  job.optimizer:zero_grad(form and form == "none")
end

local function optimize(job, overflowed)
  job.scaler:unscale_()
  if job.options.clip then
    torch.clip_grad_norm_(job.parameters)
  end
  job.scaler:step(job.optimizer, overflowed)
  job.scaler:update()
  jobs.zero_grad(job)
end

local function weights_dtype(options)
  local precision, name = options.precision, options.dtype
  if name and precision:match("^apex") then
    fail("--precision %s chooses the weights' dtype itself, so it can't go with --dtype", precision)
  elseif precision == "bf16-true" and (name or "bfloat16") ~= "bfloat16" then
    fail("--precision bf16-true means bfloat16 weights, so it can't go with --dtype %s", name)
  end
  name = precision == "bf16-true" and "bfloat16" or name
  return name and name ~= "float32" and torch[name] or nil
end

local function use_apex(job)
  if job.options.precision == "apex-o1" then
    require("training.apex").use_o1(job)
  elseif job.options.precision == "apex-o2" then
    job.parameters = require("training.apex").masters_of(job.parameters)
    require("training.apex").use_o2(job)
  end
end

-- PyTorch raises an error at the first optimizer step of such a job.
local function check_scaler(job)
  for _, parameter in ipairs(job.scaler.enabled and job.autocast and job.parameters or {}) do
    if parameter.grad_fn and parameter.dtype.size == 2 and job.optimize == optimize then
      fail(
        "fp16 mixed precision can't train %s weights, since GradScaler refuses to unscale their "
          .. "gradients. Load the weights in float32, or use bf16",
        parameter.dtype.name
      )
    end
  end
end

--- A job whose network is still on the host, with the methods applied to it.
---@param options table those of `train`
---@param network Module
---@param model_type? string given for a built-in network
---@return TrainingJob
function jobs.new(options, network, model_type)
  local mode, precision = parallel.choose(options), options.precision
  ---@type TrainingJob
  local job = { options = options, network = network, model = network, model_type = model_type }
  job.recipe = model_type and recipe_of(options)
  job.dtype, job.autocast = weights_dtype(options), AUTOCAST_DTYPES[precision]
  job.scaler =
    torch.GradScaler({ enabled = precision == "fp16" or precision:match("^apex") ~= nil })
  job.parallel, job.around_batch, job.around_backward = mode, call, call
  job.on_main_rank = mode.is_one_process and options.world > 1 and on_first_rank or call
  job.backward, job.optimize, job.route = backward, optimize, unchanged
  local config = network.config
  if options.checkpointing or type(config) == "table" and config.gradient_checkpointing then
    require("training.checkpointing")(network, options.reentrant)
  end
  methods.call("adapt", job)
  if options.freeze ~= "" then
    freeze(network, options.freeze)
  end
  return job
end

--- Moves the network to the GPUs, and builds the optimizer.
---@param job TrainingJob
function jobs.start(job)
  job.parallel.place(job)
  sim.end_phase("model")
  if job.options.world > 1 then
    job.parallel.wrap(job)
    sim.end_phase("parallel")
  end
  job.parameters = job.network:parameters()
  use_apex(job)
  job.optimizer = optimizers.build(job)
  check_scaler(job)
end

return jobs

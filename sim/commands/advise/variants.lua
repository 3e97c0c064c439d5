-- The variants in which `advise` tries a remedy, where they depend on the job.
local alloc_conf = require("commands.option_values.alloc_conf")

---@class Variant one way to apply a remedy
---@field title string
---@field options? table<string, any> the changes; all must be options that the source declares
---@field arguments? table<string, any> the same for `trainer`, where its names differ
---@field changes? table<string, any> whichever of the two is for the job's source
---@field cost? string in place of the remedy's
---@field keeps? table<string, any> options to hold as they are, unless another variant changes them
---@field shell? string what to paste before the command
---@field trainer? string for a source other than `trainer`: what to add to TrainingArguments
---@field python? string and what to change in the program
---@field script? string for `trainer`: what a script needs if it only has TrainingArguments
---@field in_ds_config? string what to set in the job's own ds_config

local variants = {}

local BF16_CAPABILITY, MOST_SPLITS = 80, 8

--- The `variants` of a remedy that has only one.
---@param applies fun(job: FailedJob): any
---@param variant Variant
---@return fun(job: FailedJob): Variant[]|false|nil
function variants.when(applies, variant)
  return function(job)
    return applies(job) and { variant }
  end
end

---@param job FailedJob
---@return boolean
function variants.has_bf16(job)
  local capability = job.gpu and job.gpu.capability or 0
  return job.release.offers_bf16_autocast and capability >= BF16_CAPABILITY
end

--- One variant for each value of a setting of the allocator.
---@param job FailedJob
---@param name string
---@param choices any[]
---@param title string a format, which gets the value
---@return Variant[]
function variants.allocator(job, name, choices, title)
  local list = {}
  for i, value in ipairs(choices) do
    local settings = alloc_conf.with(job.options.alloc_conf, name, value)
    local word = settings:find("[^%w_:,.]") and "'" .. settings .. "'" or settings
    list[i] = {
      title = title:format(value),
      options = { alloc_conf = settings },
      shell = "export PYTORCH_CUDA_ALLOC_CONF=" .. word, -- some releases ignore the shorter name
    }
  end
  return list
end

--- The lengths of --seq when they are given one by one, not drawn.
---@param options table<string, any>
---@return string lengths empty otherwise
function variants.listed_lengths(options)
  return not options.lengths and tostring(options.seq):match("^[%d, ]+$") or ""
end

---@param options table<string, any>
---@return any truth
function variants.lengths_vary(options)
  return options.padding ~= "max" and (options.lengths or tostring(options.seq):find("[,:]"))
end

---@param options table<string, any>
---@return any truth
function variants.is_half(options)
  return options.precision ~= "fp32"
end

---@param options table<string, any>
---@return any truth
function variants.is_parallel(options)
  return math.type(options.world) and options.world > 1 and not options.data_parallel
end

---@param options table<string, any>
---@return any truth
function variants.is_adam(options)
  return tostring(options.optimizer):find("^adam")
end

-- A list of lengths has one for each batch, so each part of a batch needs its length again.
local function each_repeated(lengths, times)
  if lengths:find(",") then
    return (lengths:gsub("[^,]+", function(length)
      return length:rep(times, ",")
    end))
  end
end

local function halvings(number)
  local list = {}
  while math.type(number) == "integer" and number > 1 do
    number = number // 2
    list[#list + 1] = number
  end
  return list
end

local function splits_of(batch)
  local splits = {}
  for parts = 2, math.type(batch) == "integer" and math.min(batch, 1 << 16) or 0 do
    if batch % parts == 0 then
      splits[#splits + 1] = parts
    end
  end
  while #splits > MOST_SPLITS do
    table.remove(splits, #splits - 1)
  end
  return splits
end

local function evaluation_batch(options)
  if math.type(options.eval_steps) and options.eval_steps > 0 then
    return options.eval_batch or options.batch
  end
end

---@param job FailedJob
---@return Variant[]
function variants.evaluation_batches(job)
  local list = {}
  for i, batch in ipairs(halvings(evaluation_batch(job.options))) do
    list[i] = {
      title = ("Evaluate in batches of %d"):format(batch),
      options = { eval_batch = batch },
      arguments = { per_device_eval_batch_size = batch },
      trainer = ("per_device_eval_batch_size=%d"):format(batch),
    }
  end
  return list
end

---@param job FailedJob
---@return Variant[]|false
function variants.logits_on_host(job)
  local variant = {
    title = "Move the logits of evaluation off the GPU",
    options = { eval_logits = "host" },
    arguments = { eval_accumulation_steps = 1 },
  }
  if job.release.trainer_offers_eval_accumulation then
    variant.trainer = "eval_accumulation_steps=1"
  else
    variant.python = "predictions.append(logits.cpu())  # in the evaluation loop"
  end
  return job.options.eval_logits == "gpu" and { variant }
end

--- Reentrant checkpointing, which Trainer has by default before transformers 5, gives LoRA no
--- gradients.
---@param job FailedJob
---@return Variant[]|false
function variants.checkpointing(job)
  local variant = { title = "Activation checkpointing", options = { checkpointing = true } }
  variant.arguments = { gradient_checkpointing = true }
  local needs_kwargs = job.release.trainer_offers_checkpointing_kwargs
    and job.release.trainer_checkpoints_reentrantly
  if not job.release.trainer_offers_checkpointing then
    variant.python = "torch.utils.checkpoint.checkpoint(layer, ...)"
  elseif needs_kwargs and (job.is_trainer or not job.options.reentrant) then
    variant.trainer = "gradient_checkpointing=True, "
      .. 'gradient_checkpointing_kwargs={"use_reentrant": False}'
    variant.arguments.gradient_checkpointing_kwargs = '{"use_reentrant": false}'
  else
    variant.trainer = "gradient_checkpointing=True"
  end
  return not job.options.checkpointing and { variant }
end

--- Evaluation keeps its batch, as it does in Trainer.
---@param job FailedJob
---@return Variant[]
function variants.accumulation(job)
  local options, list = job.options, {}
  for i, parts in ipairs(math.type(options.accumulate) and splits_of(options.batch) or {}) do
    local batch, accumulate = options.batch // parts, options.accumulate * parts
    local seq = each_repeated(variants.listed_lengths(options), parts)
    list[i] = {
      title = ("Batch %d with %d accumulation steps"):format(batch, accumulate),
      options = { batch = batch, accumulate = accumulate, seq = seq },
      arguments = {
        per_device_train_batch_size = batch,
        gradient_accumulation_steps = accumulate,
        seq = seq,
      },
      keeps = { eval_batch = evaluation_batch(options) },
      trainer = ("per_device_train_batch_size=%d, gradient_accumulation_steps=%d"):format(
        batch,
        accumulate
      ),
    }
  end
  return list
end

---@param job FailedJob
---@return Variant[]
function variants.smaller_batches(job)
  local list = {}
  for i, batch in ipairs(halvings(not job.options.accumulate and job.options.batch)) do
    list[i] = { title = ("Batch %d"):format(batch), options = { batch = batch } }
  end
  return list
end

local function longest_length(job)
  local longest = tonumber((job.failure.batch or ""):match("x (%d+)")) or 0
  for digits in variants.listed_lengths(job.options):gmatch("%d+") do
    longest = math.max(longest, tonumber(digits))
  end
  return math.min(longest, job.options.max_length or longest)
end

--- From 7/8 of the longest length down to half of it. Anything shorter would be a different job.
---@param job FailedJob
---@return Variant[]
function variants.length_caps(job)
  local list, longest = {}, longest_length(job)
  for eighths = 7, 4, -1 do
    local cap = longest * eighths // 64 * 8
    if cap > 0 then
      list[#list + 1] = {
        title = ("Truncate at %d tokens"):format(cap),
        options = { max_length = cap },
        python = ("tokenizer(..., truncation=True, max_length=%d)"):format(cap),
      }
      list[#list].script = list[#list].python
    end
  end
  return list
end

-- Trainer's own argument empties between forward and backward, which `trainer` simulates. Other
-- sources empty after the step, and only a line of Python does that.
local function emptying_every(steps, job)
  local each = ("Empty the cache %s every step"):format(job.is_trainer and "in" or "after")
  local condition = steps == 1 and "" or ("if step %% %d == 0: "):format(steps)
  return {
    title = steps == 1 and each or ("Empty the cache every %d steps"):format(steps),
    options = { empty_cache_every = steps },
    arguments = { torch_empty_cache_steps = steps },
    python = condition .. "torch.cuda.empty_cache()  # after optimizer.zero_grad()",
  }
end

---@param job FailedJob
---@return Variant[]
function variants.cache_emptying(job)
  local list = {}
  for _, steps in ipairs({ 100, 10, 1 }) do
    if steps < (job.options.steps or math.huge) then
      list[#list + 1] = emptying_every(steps, job)
    end
  end
  return list
end

---@param job FailedJob
---@return Variant[]
function variants.padding(job)
  local list = {}
  for _, multiple in ipairs(variants.lengths_vary(job.options) and { 8, 64, 128, 256 } or {}) do
    if multiple > (job.options.pad_to or 1) then
      list[#list + 1] = {
        title = ("Pad to a multiple of %d"):format(multiple),
        options = { pad_to = multiple },
        python = ("pad_to_multiple_of=%d  # in the data collator"):format(multiple),
        arguments = { pad_to_multiple_of = multiple },
      }
      list[#list].script = list[#list].python
    end
  end
  return list
end

---@param job FailedJob
---@return Variant[]|false
function variants.mixed_precision(job)
  local name = variants.has_bf16(job) and "bf16" or "fp16"
  return not variants.is_half(job.options)
    and (job.options.dtype or "float32") == "float32"
    and {
      {
        title = ("Mixed precision (%s)"):format(name),
        options = { precision = name },
        arguments = { [name] = true },
        trainer = name .. "=True",
      },
    }
end

return variants

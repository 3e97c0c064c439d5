-- What `advise` tries, from the least invasive to the most: first what only the allocator sees,
-- then what costs time, then what changes the numbers, and last what changes the data.
local alloc_conf = require("commands.alloc_conf")

---@class Patient the job that failed
---@field options table<string, any> as resolved
---@field failure Outcome
---@field has fun(release: string): boolean whether its PyTorch is that release or later
---@field gpu? Gpu

---@class Dose one way to apply a remedy
---@field title string
---@field options table<string, any> the changes; all must be options that the source declares
---@field shell? string what to paste before the command
---@field trainer? string what to add to TrainingArguments
---@field python? string what to change in the program

---@class Remedy
---@field name string
---@field cost string
---@field since? string the first release of PyTorch that has it
---@field group? string two of a group don't combine
---@field layout? true it leaves the tensors as they are, and only moves them
---@field doses fun(job: Patient): Dose[]|false|nil mildest first; none when it doesn't apply

local BF16_CAPABILITY, MOST_SPLITS = 80, 8

-- PyTorch 2.10 reads both names, and the older one wins. A user who has settings may be using it.
local function variable_of(job)
  local new_name = job.has("2.10") and job.options.alloc_conf == ""
  return new_name and "PYTORCH_ALLOC_CONF" or "PYTORCH_CUDA_ALLOC_CONF"
end

local function allocator_doses(job, name, choices, title)
  local doses = {}
  for i, value in ipairs(choices) do
    local settings = alloc_conf.with(job.options.alloc_conf, name, value)
    local word = settings:find("[^%w_:,.]") and "'" .. settings .. "'" or settings
    doses[i] = {
      title = title:format(value),
      options = { alloc_conf = settings },
      shell = ("export %s=%s"):format(variable_of(job), word),
    }
  end
  return doses
end

-- The lengths of --seq when they are given one by one, not drawn.
local function listed_lengths(options)
  return not options.lengths and tostring(options.seq):match("^[%d, ]+$") or ""
end

local function lengths_vary(options)
  return options.padding ~= "max" and (options.lengths or tostring(options.seq):find("[,:]"))
end

local function is_half(options)
  return options.precision ~= "fp32"
end

local function is_parallel(options)
  return math.type(options.world) and options.world > 1 and not options.data_parallel
end

local function is_adam(options)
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

local function splits_of(batch)
  local splits = {}
  for parts = 2, math.type(batch) == "integer" and math.min(batch, 1 << 16) or 0 do
    splits[#splits + 1] = batch % parts == 0 and parts or nil
  end
  while #splits > MOST_SPLITS do
    table.remove(splits, #splits - 1)
  end
  return splits
end

local function accumulation(job)
  local options, doses = job.options, {}
  for i, parts in ipairs(math.type(options.accumulate) and splits_of(options.batch) or {}) do
    local batch, accumulate = options.batch // parts, options.accumulate * parts
    local seq = each_repeated(listed_lengths(options), parts)
    doses[i] = {
      title = ("Batch %d with %d accumulation steps"):format(batch, accumulate),
      options = { batch = batch, accumulate = accumulate, seq = seq },
      trainer = ("per_device_train_batch_size=%d, gradient_accumulation_steps=%d"):format(
        batch,
        accumulate
      ),
    }
  end
  return doses
end

local function smaller_batches(job)
  local options, doses = job.options, {}
  local batch = not options.accumulate and math.type(options.batch) and options.batch // 2 or 0
  while batch >= 1 do
    doses[#doses + 1] = { title = ("Batch %d"):format(batch), options = { batch = batch } }
    batch = batch // 2
  end
  return doses
end

local function longest_length(job)
  local longest = tonumber((job.failure.batch or ""):match("x (%d+)")) or 0
  for digits in listed_lengths(job.options):gmatch("%d+") do
    longest = math.max(longest, tonumber(digits))
  end
  return math.min(longest, job.options.max_length or longest)
end

-- Down to half: a shorter text is another job.
local function length_caps(job)
  local doses, longest = {}, longest_length(job)
  for eighths = 7, 4, -1 do
    local cap = longest * eighths // 64 * 8
    doses[#doses + 1] = cap > 0
        and {
          title = ("Truncate at %d tokens"):format(cap),
          options = { max_length = cap },
          python = ("tokenizer(..., truncation=True, max_length=%d)"):format(cap),
        }
      or nil
  end
  return doses
end

local function cache_emptying(job)
  local doses = {}
  for _, steps in ipairs({ 100, 10, 1 }) do
    local in_trainer = job.has("2.3")
    doses[#doses + 1] = steps < (job.options.steps or math.huge)
        and {
          title = steps == 1 and "Empty the cache after every step"
            or ("Empty the cache every %d steps"):format(steps),
          options = { empty_cache_every = steps },
          trainer = in_trainer and ("torch_empty_cache_steps=%d"):format(steps) or nil,
          python = not in_trainer and ("if step %% %d == 0: torch.cuda.empty_cache()"):format(
            steps
          ) or nil,
        }
      or nil
  end
  return doses
end

local function padding(job)
  local doses = {}
  for _, multiple in ipairs(lengths_vary(job.options) and { 8, 64, 128, 256 } or {}) do
    doses[#doses + 1] = multiple > (job.options.pad_to or 1)
        and {
          title = ("Pad to a multiple of %d"):format(multiple),
          options = { pad_to = multiple },
          python = ("pad_to_multiple_of=%d  # in the data collator"):format(multiple),
        }
      or nil
  end
  return doses
end

local function mixed_precision(job)
  local bf16 = job.has("1.10") and job.gpu and job.gpu.capability >= BF16_CAPABILITY
  local name = bf16 and "bf16" or "fp16"
  return not is_half(job.options)
    and {
      {
        title = ("Mixed precision (%s)"):format(name),
        options = { precision = name },
        trainer = name .. "=True",
      },
    }
end

local function sharding(job)
  if not is_parallel(job.options) or job.options.fsdp then
    return nil
  end
  local doses = {}
  doses[1] = job.has("1.8")
      and job.options.shard ~= "gradients"
      and {
        title = "Shard the optimizer's state",
        options = { shard = "optimizer" },
        python = "ZeroRedundancyOptimizer(model.parameters(), optimizer_class=..., lr=...)",
      }
    or nil
  doses[#doses + 1] = job.has("2.6")
      and {
        title = "Shard parameters, gradients and state (FSDP)",
        options = { fsdp = true },
        python = "fully_shard(layer)  # for each layer and then the model, in place of DDP",
      }
    or not job.has("2.0") and {
      title = "Shard the optimizer's state and the gradients (fairscale)",
      options = { shard = "gradients" },
      trainer = 'sharded_ddp="simple"',
    }
    or nil
  return doses
end

---@param applies fun(job: Patient): any
---@param dose Dose
local function when(applies, dose)
  return function(job)
    return applies(job) and { dose }
  end
end

---@type Remedy[]
return {
  {
    name = "expandable_segments",
    since = "2.1",
    group = "allocator",
    layout = true,
    cost = "Numerics are unchanged; the allocator maps pages as it grows.",
    doses = function(job)
      return allocator_doses(job, "expandable_segments", { true }, "Expandable segments")
    end,
  },
  {
    name = "max_split_size_mb",
    since = "1.10",
    group = "allocator",
    layout = true,
    cost = "Numerics are unchanged; large blocks are reused less, which costs time.",
    doses = function(job)
      local sizes = { 2048, 1024, 512, 256, 128, 64, 32 }
      return allocator_doses(job, "max_split_size_mb", sizes, "Don't split blocks over %d MiB")
    end,
  },
  {
    name = "roundup_power2_divisions",
    since = "1.12",
    group = "allocator",
    layout = true,
    cost = "Numerics are unchanged; each tensor takes a little more.",
    doses = function(job)
      local title = "Round sizes to %d steps between powers of two"
      return allocator_doses(job, "roundup_power2_divisions", { 16, 8, 4, 2 }, title)
    end,
  },
  {
    name = "empty_cache",
    layout = true,
    cost = "Numerics are unchanged; each call waits for the GPU, and the memory is fetched anew.",
    doses = cache_emptying,
  },
  {
    name = "zero_grad",
    since = "1.7",
    cost = "None, unless code reads gradients between steps.",
    doses = when(function(job)
      return job.options.zero_grad == "zeros" or not job.options.zero_grad and not job.has("2.0")
    end, {
      title = "Free the gradients after each step",
      options = { zero_grad = "none" },
      python = "optimizer.zero_grad(set_to_none=True)",
    }),
  },
  {
    name = "bucket_view",
    since = "1.7",
    cost = "None, unless code calls detach_() on gradients.",
    doses = when(function(job)
      return is_parallel(job.options) and not job.options.fsdp
    end, {
      title = "Gradients as views of DDP's buckets",
      options = { bucket_view = true },
      python = "DistributedDataParallel(..., gradient_as_bucket_view=True)",
    }),
  },
  {
    name = "accumulation",
    cost = "The effective batch is the same; smaller batches may use the GPU less well.",
    doses = accumulation,
  },
  {
    name = "pad_to",
    layout = true,
    cost = "Some compute goes to padding.",
    doses = padding,
  },
  {
    name = "longest_first",
    layout = true,
    cost = "The order of the data changes.",
    doses = when(function(job)
      return lengths_vary(job.options)
        and (job.options.lengths or listed_lengths(job.options) ~= "")
    end, {
      title = "Longest batch first",
      options = { longest_first = true },
      python = "batches.insert(0, batches.pop(longest))  # in the batch sampler",
    }),
  },
  {
    name = "fused_optimizer",
    since = "2.0",
    group = "optimizer",
    cost = "Rounding differs in the last bits.",
    doses = when(function(job)
      return job.options.optimizer == "adamw"
    end, {
      title = "Fused AdamW",
      options = { optimizer = "adamw-fused" },
      trainer = 'optim="adamw_torch_fused"',
    }),
  },
  {
    name = "sdpa",
    since = "2.1",
    cost = "Rounding differs, and the attention weights can't be returned.",
    doses = when(function(job)
      return job.options.attention == "eager"
    end, {
      title = "SDPA attention",
      options = { attention = "sdpa" },
      python = 'from_pretrained(..., attn_implementation="sdpa")',
    }),
  },
  {
    name = "checkpointing",
    cost = "Each layer's forward is computed twice: about a third more compute.",
    doses = function(job)
      local in_trainer = job.has("1.10")
      local dose = { title = "Activation checkpointing", options = { checkpointing = true } }
      dose.trainer = in_trainer and "gradient_checkpointing=True" or nil
      dose.python = not in_trainer and "torch.utils.checkpoint.checkpoint(layer, ...)" or nil
      return { dose }
    end,
  },
  { name = "sharding", cost = "The ranks communicate more in each step.", doses = sharding },
  {
    name = "mixed_precision",
    cost = "Numerics change: matrix products run in 16 bits.",
    doses = mixed_precision,
  },
  {
    name = "8bit_optimizer",
    since = "1.11",
    group = "optimizer",
    cost = "Numerics change: Adam's state is quantized. It needs bitsandbytes.",
    doses = when(function(job)
      return is_adam(job.options)
    end, {
      title = "8-bit AdamW",
      options = { optimizer = "adamw-8bit" },
      trainer = 'optim="adamw_bnb_8bit"',
    }),
  },
  {
    name = "adafactor",
    group = "optimizer",
    cost = "It is another algorithm, so the learning rate needs tuning again.",
    doses = function(job)
      local dose = { title = "Adafactor", options = { optimizer = "adafactor" } }
      dose.trainer = job.has("1.10") and 'optim="adafactor"' or nil
      dose.python = not dose.trainer and "transformers.Adafactor(model.parameters(), ...)" or nil
      return is_adam(job.options) and { dose }
    end,
  },
  { name = "smaller_batch", cost = "The effective batch shrinks.", doses = smaller_batches },
  { name = "length_cap", cost = "Longer examples lose their ends.", doses = length_caps },
}

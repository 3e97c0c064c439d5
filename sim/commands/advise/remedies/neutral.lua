-- The remedies that leave what the job learns as it is, but for rounding. First come those that
-- only the allocator sees, and then those that cost time.
local methods = require("commands.advise.method_variants")
local variants = require("commands.advise.variants")

local when = variants.when

---@type Remedy[]
return {
  {
    name = "expandable_segments",
    noun = "expandable_segments",
    needs = "offers_expandable_segments",
    group = "allocator",
    layout = true,
    is_reliable = true,
    cost = "Numerics are unchanged. The allocator grows one segment page by page.",
    variants = function(job)
      return not job.on_windows -- where PyTorch turns the setting off
        and variants.allocator(job, "expandable_segments", { true }, "Expandable segments")
    end,
  },
  {
    name = "max_split_size_mb",
    noun = "max_split_size_mb",
    needs = "offers_max_split_size",
    group = "allocator",
    layout = true,
    cost = "Numerics are unchanged; large blocks are reused less, which costs time.",
    variants = function(job)
      local sizes = { 2048, 1024, 512, 256, 128, 64, 32 }
      return variants.allocator(job, "max_split_size_mb", sizes, "Don't split blocks over %d MiB")
    end,
  },
  {
    name = "roundup_power2_divisions",
    noun = "roundup_power2_divisions",
    needs = "offers_roundup_divisions",
    group = "allocator",
    layout = true,
    cost = "Numerics are unchanged; each tensor takes a little more.",
    variants = function(job)
      local title = "Round allocations up to one of %d sizes per power of two"
      return variants.allocator(job, "roundup_power2_divisions", { 16, 8, 4, 2 }, title)
    end,
  },
  {
    name = "empty_cache",
    noun = "empty_cache()",
    layout = true,
    cost = "Numerics are unchanged; each call waits for the GPU, and cudaMalloc has to run again.",
    variants = variants.cache_emptying,
  },
  {
    name = "stop_leak",
    noun = "detaching the loss",
    cost = "It costs nothing, unless later code needs the tensors that were kept.",
    variants = when(function(job)
      return job.options.leak == "graph" or job.options.leak == "outputs"
    end, {
      title = "Keep only the detached loss",
      options = { leak = "loss" },
      python = "history.append(loss.detach())",
    }),
  },
  {
    name = "autocast_leak",
    noun = "PyTorch 1.7.1",
    cost = "That version of PyTorch only fixes bugs.",
    variants = when(function(job)
      return job.release.autocast_caches_views and variants.is_half(job.options)
    end, {
      title = "PyTorch 1.7.1, whose autocast cache doesn't leak",
      options = { torch = "1.7.1" },
      shell = "pip install torch==1.7.1",
    }),
  },
  {
    name = "eval_logits",
    noun = "moving evaluation's logits to the CPU",
    cost = "The logits take CPU memory instead, and each copy waits for the GPU.",
    variants = variants.logits_on_host,
  },
  {
    name = "eval_batch",
    noun = "a smaller evaluation batch",
    cost = "Evaluation may be slower.",
    variants = variants.evaluation_batches,
  },
  {
    name = "zero_grad",
    noun = "set_to_none",
    needs = "offers_set_to_none",
    cost = "It costs nothing, unless your code reads gradients between steps.",
    variants = when(function(job)
      local form = job.options.zero_grad
      return form == "zeros" or not form and not job.release.zero_grad_sets_none
    end, {
      title = "Free the gradients after each step",
      options = { zero_grad = "none" },
      python = "optimizer.zero_grad(set_to_none=True)",
    }),
  },
  {
    name = "bucket_view",
    noun = "gradient_as_bucket_view",
    needs = "offers_bucket_view",
    cost = "It costs nothing, unless your code calls detach_() on gradients.",
    variants = when(function(job)
      return variants.is_parallel(job.options) and not methods.is_sharded(job.options)
    end, {
      title = "Gradients as views of DDP's buckets",
      options = { bucket_view = true },
      python = "DistributedDataParallel(..., gradient_as_bucket_view=True)",
    }),
  },
  {
    name = "fused_loss",
    noun = "a fused loss",
    needs = "offers_liger",
    cost = "The logits are computed a chunk at a time, so training doesn't return them, and "
      .. "rounding differs. It needs liger-kernel.",
    comes_first = methods.logits_failed,
    variants = methods.fused_loss,
  },
  {
    name = "accumulation",
    noun = "gradient accumulation",
    cost = "The effective batch is the same; smaller batches may use the GPU less well.",
    variants = variants.accumulation,
  },
  {
    name = "pad_to",
    noun = "padding to a multiple",
    layout = true,
    cost = "Some compute goes to padding.",
    variants = variants.padding,
  },
  {
    name = "longest_first",
    noun = "the longest batch first",
    layout = true,
    cost = "The order of the data changes.",
    variants = when(function(job)
      return variants.lengths_vary(job.options)
        and (job.options.lengths or variants.listed_lengths(job.options) ~= "")
    end, {
      title = "Longest batch first",
      options = { longest_first = true },
      python = "batches.insert(0, batches.pop(longest))  # in the batch sampler",
    }),
  },
  {
    name = "fused_optimizer",
    noun = "fused AdamW",
    needs = "offers_fused_adamw",
    group = "optimizer",
    cost = "Results differ only by rounding.",
    variants = when(function(job)
      return job.options.optimizer == "adamw"
    end, {
      title = "Fused AdamW",
      options = { optimizer = "adamw-fused" },
      arguments = { optim = "adamw_torch_fused" },
      trainer = 'optim="adamw_torch_fused"',
    }),
  },
  {
    name = "sdpa",
    noun = "SDPA attention",
    needs = "offers_sdpa_in_transformers",
    cost = "Results differ by rounding, and the attention weights can't be returned.",
    variants = when(function(job)
      return job.options.attention == "eager"
    end, {
      title = "SDPA attention",
      options = { attention = "sdpa" },
      arguments = { attn_implementation = "sdpa" },
      python = 'from_pretrained(..., attn_implementation="sdpa")',
    }),
  },
  {
    name = "checkpointing",
    noun = "activation checkpointing",
    cost = "Each layer's forward pass runs twice, which takes about a third more compute.",
    variants = variants.checkpointing,
  },
  {
    name = "sharding",
    noun = "sharding",
    group = "sharding",
    cost = "The ranks communicate more in each step.",
    variants = methods.sharding,
  },
  {
    name = "zero",
    noun = "DeepSpeed ZeRO",
    needs = "offers_deepspeed",
    group = "sharding",
    cost = "The ranks communicate more in each step. It needs deepspeed.",
    variants = methods.zero_stages,
  },
  {
    name = "offload",
    noun = "CPU offloading",
    needs = "offers_deepspeed",
    group = "sharding",
    is_last_resort = true,
    cost = "Steps get several times slower, as the optimizer runs on the CPU. It needs deepspeed, "
      .. "and a launcher such as torchrun even for one GPU.",
    variants = methods.offloading,
  },
}

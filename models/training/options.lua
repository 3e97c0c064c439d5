-- The options of `train`, in whose terms every training job is set up. Each method adds its own.
local data_options = require("training.data.options")
local methods = require("training.methods")
local optimizers = require("training.optimizers")

local LONGEST = (1 << 21) - 1

local options = {
  -- The network
  {
    "model",
    "a built-in model, a name on the Hugging Face Hub, or the path of a config.json or its folder",
    default = "gpt2",
    value = "NAME",
  },
  {
    "config",
    "values that override those of the model's config.json",
    default = "{}",
    value = "JSON",
  },
  {
    "attention",
    "the attention implementation (default: the one that transformers picks)",
    choices = { "eager", "sdpa", "flash" },
  },
  {
    "freeze",
    "freeze the parameters whose name contains one of these words",
    default = "",
    value = "WORD,...",
  },
  {
    "checkpointing",
    "use gradient checkpointing, which recomputes each layer's activations in the backward pass",
    default = false,
  },
  {
    "reentrant",
    "checkpointing's use_reentrant (default: reentrant on PyTorch 1.x, non-reentrant on 2.x)",
    kind = "switch",
  },

  -- The data
  { "batch", "the batch size on each GPU", default = 4, most = LONGEST },
  {
    "seq",
    "each batch's sequence length, after padding: a number, a list that repeats, or a distribution",
    default = "512",
    value = "LENGTHS",
  },
  data_options.shapes,
  {
    "target-seq",
    "the length of the targets, for an encoder-decoder model",
    default = 64,
    most = LONGEST,
  },
  {
    "documents",
    "the documents that RAG retrieves for each question (default: 5)",
    kind = "integer",
    most = 65536,
  },
  {
    "document-length",
    "the tokens of each RAG document together with its question (default: 300)",
    kind = "integer",
    most = LONGEST,
  },
  { "mask", "pass an attention mask that has padding in it", default = false },
  data_options.lengths,
  data_options.lengths_column,
  data_options.target_column,
  data_options.examples,
  data_options.sampler,
  data_options.longest_first,
  data_options.max_length,
  data_options.max_target_length,
  data_options.padding,
  data_options.pad_to,

  -- The steps
  { "steps", "the number of optimizer steps", default = 3, most = 1000000000 },
  {
    "epochs",
    "run this many epochs over the examples of --lengths, in place of --steps",
    kind = "integer",
  },
  { "accumulate", "gradient accumulation steps", default = 1, most = 65536 },
  {
    "precision",
    "the precision; fp16 and bf16 use autocast, and bf16-true casts the weights",
    choices = { "fp32", "fp16", "bf16", "bf16-true", "apex-o1", "apex-o2" },
    default = "fp32",
  },
  {
    "dtype",
    "the weights' dtype, also under autocast (default: float32, or bfloat16 with bf16-true)",
    choices = { "float32", "float16", "bfloat16" },
  },
  {
    "skipped-steps",
    "how many of the first steps GradScaler skips because fp16 gradients overflow",
    default = 0,
    least = 0,
  },
  {
    "optimizer",
    "the optimizer",
    choices = optimizers.names("train"),
    default = "adamw",
  },
  { "label-smoothing", "Trainer's label_smoothing_factor", default = 0.0, most = 1 },
  { "clip", "call clip_grad_norm_; --no-clip turns that off", default = true },
  {
    "zero-grad",
    "what zero_grad() sets the gradients to (default: zeros on PyTorch 1.x, none on 2.x)",
    choices = { "none", "zeros" },
  },
  { "empty-cache-every", "call empty_cache() after every N steps", kind = "integer" },
  { "catch-oom", "on an OOM in a batch, empty the cache and skip the step", default = false },
  {
    "leak",
    "simulate a leak that keeps every batch's loss, its loss and autograd graph, or its logits",
    choices = { "loss", "graph", "outputs" },
  },

  -- Several GPUs
  { "world", "the number of GPUs; more than one means DDP", default = 1, most = 1 << 17 },
  { "data-parallel", "use DataParallel in place of DDP", default = false },
  {
    "shard",
    "shard the optimizer state (ZeroRedundancyOptimizer), or the gradients too (fairscale)",
    choices = { "optimizer", "gradients" },
  },
  { "fsdp", "use FSDP's fully_shard in place of DDP", default = false },
  {
    "fsdp-layers",
    "wrap each layer with FSDP, even if the model's _no_split_modules doesn't list it",
    default = false,
  },
  { "bucket-view", "DDP's gradient_as_bucket_view", default = false },
  { "bucket-cap-mb", "DDP's bucket_cap_mb (default: 25)", kind = "number", most = 1 << 20 },
  { "find-unused", "DDP's find_unused_parameters", default = false },
  {
    "broadcast-buffers",
    "DDP's broadcast_buffers; --no-broadcast-buffers turns it off",
    default = true,
  },

  -- Evaluation
  {
    "eval-steps",
    "evaluate this many batches after training, under no_grad",
    default = 0,
    least = 0,
  },
  { "eval-every", "also evaluate after every N steps", kind = "integer" },
  {
    "eval-batch",
    "the batch size of evaluation (default: --batch)",
    kind = "integer",
    most = LONGEST,
  },
  {
    "generate",
    "generate this many new tokens for each batch of evaluation",
    kind = "integer",
    most = 4096,
  },
  { "beams", "the number of beams in generation; 1 is greedy search", default = 1, most = 1024 },
  {
    "eval-logits",
    "whether evaluation drops its logits, or keeps them on the GPU or on the host's CPU",
    choices = { "drop", "gpu", "host" },
    default = "drop",
  },
}

-- A scenario that was written for the first release may have its own option of a later name.
local own_count = #options
for position, option in ipairs(methods.add_options("train", options)) do
  local name = option[1]
  option.yields = position > own_count or name == "dtype" or name == "epochs" or name == "shapes"
end

return options

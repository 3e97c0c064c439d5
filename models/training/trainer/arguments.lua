-- The options of `trainer` that are modelled. Each method adds its own.
local data_options = require("training.data.options")
local frameworks = require("training.trainer.frameworks")
local methods = require("training.methods")
local optimizers = require("training.optimizers")

local LONGEST, MOST_STEPS = (1 << 21) - 1, 1000000000

-- Named as in TRL's ModelConfig, and in the example scripts of transformers.
local MODEL = {
  {
    "model-name-or-path",
    "a built-in model, a name on the Hugging Face Hub, or the path of a config.json or its folder",
    default = "gpt2",
    value = "NAME",
  },
  {
    "dtype",
    "the weights' dtype (default: the checkpoint's from transformers 5 on, and float32 before)",
    choices = { "auto", "float32", "float16", "bfloat16" },
  },
  {
    "attn-implementation",
    "the attention implementation (default: the one that transformers picks)",
    choices = { "eager", "sdpa", "flash_attention_2" },
  },
  { "model-revision", "the model's branch or commit on the Hub", kind = "text", value = "NAME" },
  {
    "config",
    "values that override those of the model's config.json",
    default = "{}",
    value = "JSON",
  },
  {
    "task",
    "the model's head (default: that of its config)",
    choices = { "causal-lm", "masked-lm", "sequence-classification", "token-classification" },
  },
  { "num-labels", "the number of classes of a classifier", kind = "integer" },
  {
    "freeze",
    "freeze the parameters whose name contains one of these words",
    default = "",
    value = "WORD,...",
  },
}

-- Fields of TrainingArguments and Seq2SeqTrainingArguments.
local TRAINING = {
  {
    "per-device-train-batch-size",
    "the batch size on each GPU",
    default = 8,
    most = LONGEST,
    aliases = { "batch" },
  },
  {
    "gradient-accumulation-steps",
    "the number of batches in each optimizer step",
    default = 1,
    most = 65536,
  },
  {
    "num-train-epochs",
    "the number of epochs over the examples of --lengths",
    default = 3.0,
    most = MOST_STEPS,
  },
  {
    "max-steps",
    "the number of optimizer steps, in place of epochs",
    default = -1,
    least = -1,
    most = MOST_STEPS,
  },
  { "bf16", "autocast to bfloat16", default = false },
  { "fp16", "autocast to float16, with a GradScaler", default = false },
  {
    "optim",
    "the optimizer (default: adamw_torch_fused from PyTorch 2.8 on, and adamw_torch before)",
    choices = optimizers.names("trainer"),
  },
  { "max-grad-norm", "clip the gradients to this norm; 0 turns clipping off", default = 1.0 },
  { "label-smoothing-factor", "smooth the labels", default = 0.0, most = 1 },
  {
    "gradient-checkpointing",
    "recompute each layer's activations in the backward pass",
    default = false,
  },
  {
    "gradient-checkpointing-kwargs",
    'the kind of checkpointing, as in {"use_reentrant": false} (default: reentrant '
      .. "before transformers 5, non-reentrant from then on)",
    kind = "text",
    value = "JSON",
  },
  {
    "use-cache",
    "keep the key-value cache while training (default: off from transformers 5 on, and as in "
      .. "config.json before)",
    kind = "switch",
  },
  { "neftune-noise-alpha", "add noise to the embeddings", kind = "number" },
  {
    "torch-empty-cache-steps",
    "call empty_cache() every N steps, between the forward and the backward pass",
    kind = "integer",
  },
  { "group-by-length", "put examples of similar length together", default = false },
  {
    "train-sampling-strategy",
    "the order of examples",
    choices = { "random", "sequential", "group_by_length" },
    default = "random",
  },
  {
    "data-seed",
    "the seed for shuffling the examples (default: --seed)",
    kind = "integer",
    least = 0,
  },
  { "dataloader-drop-last", "drop an epoch's last batch if it isn't full", default = false },
  {
    "ddp-find-unused-parameters",
    "DDP's find_unused_parameters (default: on, unless a model without LoRA uses gradient "
      .. "checkpointing)",
    kind = "switch",
  },
  { "ddp-bucket-cap-mb", "DDP's bucket_cap_mb (default: 25)", kind = "integer", most = 1 << 20 },
  { "ddp-broadcast-buffers", "DDP's broadcast_buffers", default = true },
  { "eval-strategy", "when to evaluate", choices = { "no", "steps", "epoch" }, default = "no" },
  {
    "eval-steps",
    "steps between evaluations, or a share of all steps (default: --logging_steps)",
    kind = "number",
  },
  { "logging-steps", "the default of --eval_steps", default = 500.0 },
  { "eval-on-start", "also evaluate before training", default = false },
  { "do-eval", "evaluate after training", default = false },
  {
    "per-device-eval-batch-size",
    "the batch size of evaluation on each GPU",
    default = 8,
    most = LONGEST,
  },
  {
    "eval-accumulation-steps",
    "move the predictions to the CPU after every N batches",
    kind = "integer",
  },
  {
    "prediction-loss-only",
    "keep only the loss in evaluation, and no predictions",
    default = false,
  },
  { "batch-eval-metrics", "compute the metrics for each batch, and keep nothing", default = false },
  {
    "predict-with-generate",
    "call generate() in evaluation, as Seq2SeqTrainer does",
    default = false,
  },
  {
    "generation-max-length",
    "the most tokens to generate for an example",
    kind = "integer",
    least = 2,
    most = 4096,
  },
  {
    "generation-num-beams",
    "the number of beams in generation; 1 is greedy search",
    default = 1,
    most = 1024,
  },
}

-- What TrainingArguments can't say: the data, and what the script gives to Trainer.
local OWN = {
  { "world", "the number of GPUs; more than one means DDP", default = 1, most = 1 << 17 },
  {
    "seq",
    "each batch's sequence length, after padding: a number, a list that repeats, or a "
      .. "distribution (default: --max_length, or else 512)",
    kind = "text",
    value = "LENGTHS",
  },
  data_options.lengths,
  data_options.lengths_column,
  data_options.target_column,
  data_options.examples,
  {
    "target-seq",
    "the length of the targets, for an encoder-decoder model",
    default = 64,
    most = LONGEST,
  },
  data_options.max_length,
  data_options.max_target_length,
  { "pad-to-max-length", "pad every batch to --max_length", default = false },
  data_options.shapes,
  {
    "pad-to-multiple-of",
    "pad each batch's length to a multiple of this",
    default = 1,
    most = LONGEST,
  },
  { "steps", "simulate only the first N optimizer steps", kind = "integer", most = MOST_STEPS },
  {
    "skipped-steps",
    "how many of the first steps GradScaler skips because fp16 gradients overflow",
    default = 0,
    least = 0,
  },
  {
    "eval-lengths",
    "the lengths of the evaluation examples, as for --lengths (default: those of the first "
      .. "training examples)",
    kind = "text",
    value = "SOURCE",
  },
  {
    "eval-examples",
    "the number of evaluation examples (default: 4 batches on each GPU)",
    kind = "integer",
  },
  {
    "compute-metrics",
    "what the script's compute_metrics gets: the logits, or their argmax from "
      .. "preprocess_logits_for_metrics",
    choices = { "none", "logits", "argmax" },
    default = "none",
  },
}

-- spelling/ reads these before all others.
local FILES = {
  { "job", "a job's YAML or JSON file, which the flags override", kind = "text", value = "FILE" },
  {
    "framework",
    "the tool whose keys, defaults and training loop apply (default: detected from the file or "
      .. "the pasted command)",
    choices = { "transformers", "trl", "llamafactory", "axolotl" },
  },
  { "config-file", "the config of accelerate launch", kind = "text", value = "FILE" },
}

local all, of_methods = {}, methods.add_options("trainer", {})
for _, group in ipairs({ FILES, MODEL, TRAINING, of_methods, frameworks.options, OWN }) do
  table.move(group, 1, #group, #all + 1, all)
end

return { all = all, training = TRAINING }

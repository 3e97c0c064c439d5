-- The tools that are built on Trainer. Each is a file of this folder, with its defaults and what it
-- adds to Trainer's loop.

---@class Framework
---@field defaults fun(arguments: table, job: SpeltJob): table<string, any> of `trainer`'s options
---@field translate? fun(arguments: table, options: table) as a method's, after all of those
---@field load? fun(job: TrainingJob) changes the network after any quantization, before adapters
---@field finish? fun(job: TrainingJob) changes it after the adapters and all other methods

local frameworks = {}

---@type Option[]
frameworks.options = {
  { "trl", "the version of TRL (default: 1.20)", choices = { "0.24", "1.20" } },
  { "pure-bf16", "in LLaMA-Factory, leave the trained weights in 16 bits", default = false },
  { "freeze-trainable-layers", "in LLaMA-Factory, train only the last N layers", kind = "integer" },
  {
    "use-dft-loss",
    "in LLaMA-Factory, weight each token's loss by its probability",
    default = false,
  },
  {
    "use-eaft-loss",
    "in LLaMA-Factory, weight each token's loss by the entropy of the likeliest tokens",
    default = false,
  },
  { "use-muon", "use LLaMA-Factory's Muon optimizer", default = false },
  { "use-adam-mini", "use LLaMA-Factory's Adam-mini optimizer", default = false },
  { "use-galore", "use LLaMA-Factory's GaLore optimizer", default = false },
  { "galore-rank", "the rank of GaLore's projections", default = 16 },
  {
    "galore-layerwise",
    "have GaLore update each parameter during the backward pass",
    default = false,
  },
  { "use-apollo", "use LLaMA-Factory's APOLLO optimizer", default = false },
  { "apollo-rank", "the rank of APOLLO's projections", default = 16 },
  {
    "apollo-layerwise",
    "have APOLLO update each parameter during the backward pass",
    default = false,
  },
  {
    "unfrozen-parameters",
    "in axolotl, train only the parameters that match these patterns",
    kind = "text",
    value = "PATTERN,...",
  },
  { "lora-mlp-kernel", "use axolotl's fused LoRA kernel for the MLP", kind = "switch" },
  {
    "lora-qkv-kernel",
    "use axolotl's fused LoRA kernel for queries, keys and values",
    kind = "switch",
  },
  {
    "lora-o-kernel",
    "use axolotl's fused LoRA kernel for the attention's output",
    kind = "switch",
  },
}

local function of(name)
  return name and name ~= "transformers" and require("training.trainer.frameworks." .. name) or {}
end

---@param options table those of `trainer`, as far as the job gives them
---@param job SpeltJob
---@return table<string, any>
function frameworks.defaults(options, job)
  local defaults = of(options.framework).defaults
  return defaults and defaults(options, job) or {}
end

--- Calls a function of a framework, if it has it.
---@param name? string the framework's
---@param action "translate"|"load"
function frameworks.call(name, action, ...)
  if of(name)[action] then
    of(name)[action](...)
  end
end

--- Ends the setup as Trainer.train does, which empties the cache of what loading has freed.
---@param job TrainingJob
function frameworks.finish(job)
  if of(job.options.framework).finish then
    of(job.options.framework).finish(job)
  end
  require("sim").empty_cache()
end

return frameworks

-- The options of DeepSpeed. training/parallel/deepspeed.lua runs the job.

---@type Method
local deepspeed = {}

deepspeed.train = {
  { "deepspeed", "a DeepSpeed config, as a file or as JSON text", kind = "text", value = "FILE" },
  {
    "zero",
    "use DeepSpeed at this ZeRO stage; the result prints the config that it assumed",
    kind = "integer",
    least = 0,
    most = 3,
    value = "STAGE",
  },
  {
    "offload",
    "what --zero offloads to the CPU; all means the optimizer and the parameters",
    choices = { "none", "optimizer", "all" },
  },
  { "zero3-init", "ZeRO-3 partitions the model as it loads, with zero.Init", default = true },
  {
    "gpus-per-node",
    "the GPUs on each node, to add up the CPU memory that offloading needs (default: up to 8)",
    kind = "integer",
  },
}
deepspeed.trainer = deepspeed.train

function deepspeed.translate(arguments, options)
  for _, option in ipairs(deepspeed.train) do
    local name = option[1]:gsub("-", "_")
    options[name] = arguments[name]
  end
end

return deepspeed

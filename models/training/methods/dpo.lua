-- The options of DPO. training/dpo/ computes its loss.

---@type Method
local dpo = {}

dpo.train = {
  {
    "dpo",
    "train with DPO on chosen and rejected answers; the batch size counts pairs",
    default = false,
  },
  {
    "dpo-loss",
    "how DPO computes log-probabilities; fused is TRL 1.20's way, and logits is TRL 0.24's",
    choices = { "fused", "logits", "llamafactory", "axolotl" },
    default = "fused",
  },
  {
    "dpo-reference",
    "run a reference model, as DPO does and ORPO and SimPO don't",
    default = true,
  },
  {
    "precompute-ref-log-probs",
    "run DPO's reference model once before training, and not in each step",
    default = false,
  },
  { "disable-dropout", "switch the dropout modules off for DPO", default = true },
}
dpo.trainer = dpo.train

function dpo.translate(arguments, options)
  for _, option in ipairs(dpo.train) do
    local name = option[1]:gsub("-", "_")
    options[name] = arguments[name]
  end
  -- TRL 1.20's DPOTrainer makes these two choices itself.
  if arguments.dpo and arguments.dpo_loss == "fused" then
    options.reentrant = arguments.gradient_checkpointing_kwargs ~= nil and options.reentrant
    options.lora_dtype = options.quantize and arguments.bf16 and "bfloat16" or options.lora_dtype
  end
end

function dpo.adapt(job)
  if job.options.dpo then
    require("training.dpo")(job)
  end
end

return dpo

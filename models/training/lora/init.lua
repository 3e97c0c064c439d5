-- LoRA, as peft adds it: the network is frozen, and each target layer gets two low-rank matrices.
-- By default these are fp32 whatever the network's dtype, so their input is cast to fp32 and saved
-- for backward.
local inject = require("training.lora.inject")
local sim = require("sim")
local torch = require("torch")

-- What peft adapts when it is given no targets, for the networks that don't say so themselves.
local PEFT_TARGETS = { gpt2 = "c_attn", t5 = "q,v", bert = "query,value", roberta = "query,value" }

local function default_targets(model_type, options)
  local targets = PEFT_TARGETS[model_type] or require("networks." .. model_type).lora_targets
  if targets and targets ~= options.lora_targets then
    sim.note(
      ("LoRA adapts %s, as peft does by default; --lora-targets changes that."):format(targets)
    )
  end
  return targets
end

---@param network Module on the host, or on the GPU if it was loaded there
---@param options table those of `train`
---@param model_type? string given when peft's default targets for it are wanted
return function(network, options, model_type)
  local targets = model_type and default_targets(model_type, options)
  inject(network, {
    rank = options.lora,
    dropout = options.lora_dropout,
    targets = targets or options.lora_targets,
    saved = options.lora_save,
    saves_classifier = options.is_trainer and (network.task or ""):find("classification") ~= nil,
    is_dora = options.dora,
    dtype = torch[options.lora_dtype or "float32"],
    input_requires_grad = (options.checkpointing or options.input_requires_grad)
      and not network.bypasses_input_embeddings,
  })
end

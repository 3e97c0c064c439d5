-- Gives a causal network one of the losses that need less memory for the logits.
local fail = require("fail")
local head = require("training.losses.head")
local network_losses = require("networks.parts.losses")
local release = require("release")
local sim = require("sim")

local losses = {}

local PATCHES = {}

-- Trainer asks Liger to skip the logits in evaluation too, if it needs only the loss.
PATCHES["liger-fused"] = function(job)
  local options = job.options
  local needs_only_loss = options.is_trainer and not options.predictions
  local in_evaluation = needs_only_loss and release.liger_can_skip_logits
  head.fuse(job.network, require("training.losses.liger").fused, in_evaluation)
end

local COMPILES = "While it compiles this loss, PyTorch briefly takes as much memory as the GPU's "
  .. "L2 cache, which isn't modelled."

function PATCHES.cut(job)
  sim.note(COMPILES)
  head.fuse(job.network, require("training.losses.cut"), true)
end

function PATCHES.trl(job)
  head.fuse(job.network, require("training.losses.trl").loss, not job.options.predictions)
end

-- These two replace the function that all of transformers' causal networks call. For Mistral, Liger
-- replaces a class that transformers no longer uses.
function PATCHES.liger(job)
  if job.model_type == "mistral" then
    return sim.note("Liger's cross_entropy has no effect on Mistral; its fused loss does.")
  end
  network_losses.next_token = require("training.losses.liger").next_token
end

function PATCHES.chunked(job)
  sim.note(COMPILES)
  network_losses.next_token = require("training.losses.chunked")(job.options.loss_chunks)
end

---@param job TrainingJob
---@param name string a value of --loss other than "plain"
function losses.patch(job, name)
  local network, options = job.network, job.options
  local is_causal = network.task == "causal" and head.exists(network)
  if not is_causal and options.liger and name:find("^liger") then
    return sim.note("Liger's loss is for causal language models, so this model keeps its own.")
  elseif not is_causal then
    fail("the loss '%s' needs a causal language model with an lm_head", name)
  elseif options.label_smoothing > 0 then
    sim.note(
      "Label smoothing computes the loss from the full logits, so the fused or chunked loss isn't "
        .. "used."
    )
  end
  PATCHES[name](job)
end

return losses

-- DPO, as TRL's DPOTrainer runs it. The chosen and the rejected answers go through the network as
-- one batch. Then the reference scores it too, while the first pass's activations are alive.
local adapters = require("training.lora.adapters")
local fail = require("fail")
local flash_batch = require("networks.parts.flash_batch")
local head = require("training.losses.head")
local reference = require("training.dpo.reference")
local scorers = require("training.dpo.scorers")
local sim = require("sim")
local torch = require("torch")

local nn, hold = torch.nn, torch.hold

local function check(job)
  local options = job.options
  if job.network.task ~= "causal" or not head.exists(job.network) then
    fail("DPO needs a causal language model with an lm_head")
  elseif options.packing or options.joins_examples then
    fail("DPO isn't modelled with packing or padding-free batches")
  elseif options.predictions or options.generate or options.eval_logits ~= "drop" then
    fail("DPO evaluates only its loss, so it can't keep predictions or generate")
  elseif options.data_parallel then
    fail("--dpo can't be combined with --data-parallel, which TRL refuses")
  elseif options.label_smoothing > 0 then
    sim.note("Label smoothing makes no difference to DPO's memory.")
  end
end

-- Of each pair, the rejected answer is a token shorter than the chosen one.
local function pairs_batch(size, length, padding)
  local batch = { padding = padding }
  for i, name in ipairs({ "input_ids", "attention_mask", "labels" }) do
    batch[name] = torch.input({ 2 * size, length }, torch.int64)
    batch[i] = batch[name]
  end
  return batch, ("2 x %d x %d"):format(size, length)
end

local function disable_dropout(network)
  for _, entry in ipairs(network:named_modules()) do
    if getmetatable(entry.module) == nn.Dropout then
      entry.module.p = 0
    end
  end
end

local function prepare(job)
  if job.options.disable_dropout then
    disable_dropout(job.network)
  end
  scorers[job.options.dpo_loss].prepare(job)
end

local function score(job, model, batch)
  job.network.config.use_cache = false
  return scorers[job.options.dpo_loss].score(job, model, batch)
end

local function reference_scores(job, batch)
  if job.reference then
    return score(job.reference, job.reference.model, batch)
  end
  return adapters.disabled(job.network, score, job, job.network, batch)
end

local function has_reference_pass(options)
  return options.dpo_reference and not options.precompute_ref_log_probs
end

-- The losses differ only in what they do with one number for each answer.
local compute_loss = torch.frame(function(job, batch)
  local scores, kept = score(job, job.model, batch)
  hold(kept)
  local measure, of_reference = scorers[job.options.dpo_loss].measure, nil
  if has_reference_pass(job.options) then
    local baseline, also_kept = torch.no_grad(reference_scores, job, batch)
    scores, of_reference = scores - baseline, also_kept
  end
  if measure then
    measure(kept, of_reference, batch)
  end
  local chosen, rejected = scores:chunk(2, 0)
  return { loss = nn.functional.softplus(rejected - chosen):mean() }
end)

---@param job TrainingJob
return function(job)
  local options = job.options
  check(job)
  prepare(job)
  function job.network.make_batch(_, size, length, padding)
    padding = options.counts_padding and padding or 0
    flash_batch.padding_tokens = 2 * padding + size
    return pairs_batch(size, length, padding)
  end
  job.compute_loss = compute_loss
  sim.note(
    "Assumes that the chosen and the rejected answer both have the example's full length, with a "
      .. "short prompt."
  )
  if has_reference_pass(options) and options.lora == 0 then
    reference.add(job, prepare)
  elseif options.dpo_reference and options.precompute_ref_log_probs then
    sim.note("The pass that precomputes the reference model's log-probabilities isn't simulated.")
  end
end

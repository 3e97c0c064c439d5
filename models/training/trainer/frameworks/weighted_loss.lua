-- LLaMA-Factory's DFT and EAFT. Each weights every token's loss, so Trainer calls the network
-- without labels and hands its logits over. EAFT copies them to find the likeliest tokens.
local sim = require("sim")
local torch = require("torch")

local F, hold = torch.nn.functional, torch.hold

local LIKELIEST = 20

local function entropy_of_likeliest(logits)
  sim.note(
    "Assumes that every token has a label. With fewer, EAFT needs less, as it copies only their "
      .. "logits."
  )
  local labelled = hold(logits:clone())
  return hold((labelled:topk(LIKELIEST, -1))):sum(-1)
end

---@type fun(job: TrainingJob, batch: Batch): Outputs
return torch.frame(function(job, batch)
  local outputs = job.model(setmetatable({ labels = false }, { __index = batch }))
  local logits = hold(hold(outputs.logits):float():view(-1, outputs.logits:size(-1)))
  local losses = F.cross_entropy(logits, batch.labels:view(-1), { reduction = "none" })
  local weights = job.options.weighted_loss == "eaft"
      and torch.no_grad(entropy_of_likeliest, logits)
    or losses:detach():exp()
  outputs.loss = (losses * weights):sum()
  return outputs
end)

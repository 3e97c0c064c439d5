-- The losses that networks compute from their own logits.
local legacy = require("networks.legacy")
local tensor = require("torch.tensor")
local torch = require("torch")

local F, hold = torch.nn.functional, torch.hold

local SUMMED = { reduction = "sum" }

local losses = {}

--- `logits.float()`
---@param logits Tensor
---@return Tensor
function losses.upcast(logits)
  return tensor.named("the fp32 copy of the logits", "to", logits.float, logits)
end

--- Each position against its own label.
---@param logits Tensor [batch, length, vocabulary]
---@param labels Tensor
---@param count? Tensor Trainer's num_items_in_batch, which then divides the sum
---@return Tensor
function losses.per_token(logits, labels, count)
  logits, labels = logits:view(-1, logits:size(-1)), labels:view(-1)
  return count and F.cross_entropy(logits, labels, SUMMED) / count
    or F.cross_entropy(logits, labels)
end

--- Each position against the next token. It takes logits of [batch, length, vocabulary].
---@type fun(logits: Tensor, labels: Tensor, count?: Tensor): Tensor
losses.next_token = torch.frame(function(logits, labels, count)
  logits = losses.upcast(logits)
  local padded = hold(F.pad(labels, 1))
  return losses.per_token(logits, padded:slice(-1, 1):contiguous(), count)
end)

--- The same from a copy of the logits without the last position, as older models write it out. The
--- copy is a local of the caller.
---@param logits Tensor
---@param labels Tensor
---@param count? Tensor
---@return Tensor
function losses.shifted(logits, labels, count)
  local shifted = hold(logits:slice(-2, 0, -1):slice(-1):contiguous())
  return losses.per_token(shifted, labels:slice(-1, 1):contiguous(), count)
end

legacy.override("losses", losses)

return losses

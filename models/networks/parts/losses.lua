-- The losses that networks compute from their own logits.
local release = require("release")
local torch = require("torch")

local F = torch.nn.functional

local losses = {}

--- Each position against its own label.
---@param logits Tensor [batch, length, vocabulary]
---@param labels Tensor
---@return Tensor
function losses.per_token(logits, labels)
  return F.cross_entropy(logits:view(-1, logits:size(-1)), labels:view(-1))
end

local shift_labels = torch.frame(function(logits, labels)
  logits = logits:float()
  local padded = torch.hold(F.pad(labels, 1))
  return losses.per_token(logits, padded:slice(-1, 1):contiguous())
end)

--- Each position against the next token. In older releases the shifted copy of the logits is a
--- local of the model's forward, so this is not a frame.
---@param logits Tensor [batch, length, vocabulary]
---@param labels Tensor
---@return Tensor
function losses.next_token(logits, labels)
  if release.upcasts_logits then
    return shift_labels(logits, labels)
  end
  local shifted = torch.hold(logits:slice(-2, 0, -1):slice(-1):contiguous())
  return losses.per_token(shifted, labels:slice(-1, 1):contiguous())
end

return losses

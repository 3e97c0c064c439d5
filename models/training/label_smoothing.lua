-- Trainer's label smoothing. The model runs without labels, and the loss is put together from its
-- logits op by op, so several copies of them are alive at once.
local release = require("release")
local torch = require("torch")

local hold = torch.hold

---@type fun(logits: Tensor, labels: Tensor, is_causal: boolean): Tensor
return torch.frame(function(logits, labels, is_causal)
  if is_causal and release.smoothing_shifts_labels then
    logits = hold(logits:slice(-2, 0, -1):contiguous())
    labels = labels:slice(-1, 1):contiguous()
  end
  local log_probs = hold(-logits:log_softmax(-1))
  local padding = hold(labels:unsqueeze(-1):eq(-100))
  local picked = log_probs:gather(-1, hold(labels:unsqueeze(-1):clamp()))
  local spread = log_probs:sum(-1, true, torch.float32)
  picked:masked_fill_(padding)
  spread:masked_fill_(padding)
  local count = hold(1 - padding:long():sum())
  local of_label = hold(picked:sum() / count)
  torch.touch(picked)
  local of_all = hold(spread:sum() / (count * 2))
  torch.touch(spread)
  return 0.9 * of_label + 0.1 * of_all
end)

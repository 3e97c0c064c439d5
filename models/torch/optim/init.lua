-- torch.optim. Each optimizer is called with a list of parameters, or of groups, and its options.
local adam = require("torch.optim.adam")

---@type table<string, fun(parameters: Tensor[]|Tensor[][], options?: table): Optimizer>
return {
  Adam = adam.AdamW,
  AdamW = adam.AdamW,
  HuggingFaceAdamW = adam.HuggingFaceAdamW,
  SGD = require("torch.optim.sgd"),
}

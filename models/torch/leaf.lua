-- A leaf that a forward pass makes. The graph refers to it, so it outlives its last use, and so
-- does its gradient.
local backward = require("torch.backward")
local graph = require("torch.graph")
local tensor = require("torch.tensor")

--- The loss holds its graph until backward has ended. A graph that a checkpoint recomputes goes
--- with its results.
---@param leaf Tensor
---@param result Tensor what was computed from it, and is returned
return function(leaf, result)
  if not graph.enabled then
    return
  end
  local is_recomputed = backward.running
  backward.at_end(function()
    if not is_recomputed then
      return tensor.use(leaf, leaf.grad)
    end
    for _, each in ipairs({ leaf, leaf.grad }) do
      each.storage.last = math.max(each.storage.last, result.storage.last)
    end
  end)
end

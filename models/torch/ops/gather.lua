-- Picking entries along one dimension.
local graph = require("torch.graph")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

local GatherBackward = {
  name = "GatherBackward",
  backward = function(node, grad)
    return tensor.new("", node[1].output.shape, grad.dtype)
  end,
}

---@param dim integer
---@param index Tensor
---@return Tensor
function tensor.class:gather(dim, index)
  shapes.index(dim, #tensor.check("gather", index).shape)
  local node = graph.node(GatherBackward, self)
  if node then
    graph.save(node, self, index)
  end
  local result = tensor.new("gather", index.shape, self.dtype)
  tensor.use(self, index)
  return graph.attach(node, result)
end

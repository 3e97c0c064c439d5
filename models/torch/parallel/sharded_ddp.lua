-- fairscale's ShardedDataParallel. It has no buckets: each gradient is reduced to the rank whose
-- optimizer owns the parameter, and the other ranks drop it.
local fail = require("fail")
local graph = require("torch.graph")
local nn = require("torch.nn")
local sim = require("sim")
local state = require("sim.state")
local tensor = require("torch.tensor")

---@overload fun(module: Module, optimizer: ShardedOptimizer): Module
local ShardedDataParallel = nn.module()

-- A storage is either on one rank or on all of them. To go from one case to the other, a gradient
-- is freed and allocated again.
local function replace_gradient(parameter)
  state.set(parameter, "grad", nil)
  local grad = tensor.new_like("AccumulateGrad", parameter)
  state.set(parameter, "grad", tensor.categorize(grad, "gradients"))
end

function ShardedDataParallel:on_gradient(parameter, owner)
  local is_shared = parameter.grad and not parameter.grad.storage.rank
  if self.synchronizes and is_shared then
    sim.on_rank(owner, replace_gradient, parameter)
  elseif not self.synchronizes and parameter.grad and not is_shared then
    replace_gradient(parameter)
  end
end

function ShardedDataParallel:init(module, optimizer)
  if type(optimizer) ~= "table" or not optimizer.owner then
    fail("ShardedDataParallel takes a module and a torch.optim.OSS")
  end
  sim.note(
    "Sharded DDP follows fairscale's source of December 2020, and wasn't checked against a real "
      .. "run. Assumes one node, which needs no buckets, and that a rank frees a gradient that "
      .. "another rank owns as soon as it is computed."
  )
  self.module, self.synchronizes, self.cells = module, true, {}
  self.scope.name = "ShardedDDP"
  for _, parameter in ipairs(module:parameters()) do
    local node, owner = parameter.grad_fn, optimizer.owner[parameter]
    if node and owner then
      node.hooks = node.hooks or {}
      table.insert(node.hooks, function()
        self:on_gradient(parameter, owner)
      end)
    end
  end
end

function ShardedDataParallel:forward(...)
  if graph.enabled then
    -- Stored tapes are looked up by the state, which doesn't show the ranks that have a gradient.
    -- This flag makes the two cases differ.
    state.set(self.cells, "is_accumulating", not self.synchronizes or nil)
  end
  return self.module(...)
end

--- Calls a function whose backward passes only accumulate, so that every rank keeps all gradients.
ShardedDataParallel.no_sync = require("torch.parallel.ddp").no_sync

return ShardedDataParallel

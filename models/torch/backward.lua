-- The backward pass. Nodes run from the newest to the oldest, and a leaf takes its gradient as soon
-- as the last contribution to it has come.
local autocast = require("torch.autocast")
local elementwise = require("torch.ops.elementwise")
local fail = require("fail")
local graph = require("torch.graph")
local reduce = require("torch.ops.reduce")
local release = require("release")
local shapes = require("torch.shapes")
local state = require("sim.state")
local tensor = require("torch.tensor")

local use, enter = tensor.use, tensor.enter

local backward = {
  --- PyTorch runs backward on a thread of its own, and some workspaces are per thread.
  running = false,
}

local holders = {} -- for each storage, how many pending gradients refer to it
local callbacks = {}

--- Runs a function when the outermost backward pass ends.
---@param callback fun()
function backward.at_end(callback)
  callbacks[#callbacks + 1] = callback
end

local function count_holder(grad, change)
  local storage = grad.storage
  holders[storage] = (holders[storage] or 0) + change
end

-- For each node that the roots lead to, the number of edges into it.
local function count_dependencies(roots)
  local waiting, unvisited, nodes = {}, 0, graph.nodes
  local function reach(node)
    unvisited = unvisited + ((waiting[node] or node.is_leaf) and 0 or 1)
    waiting[node] = (waiting[node] or 0) + 1
  end
  for _, root in ipairs(roots) do
    reach(root.grad_fn)
  end
  local position = #nodes
  while unvisited > 0 do
    local node = nodes[position]
      or fail("backward reaches a graph from an earlier step or sim.part function")
    if waiting[node] then
      unvisited = unvisited - 1
      for i = 1, #node do
        if node[i] then
          reach(node[i])
        end
      end
    end
    position = position - 1
  end
  return waiting, position + 1
end

-- A gradient is summed over what was broadcast, and cast to its input's type.
local function conform(grad, input)
  if grad.shape ~= input.shape and not shapes.equal(grad.shape, input.shape) then
    grad = reduce.sum_to(grad, input.shape)
  end
  return grad.dtype == input.dtype and grad or elementwise.cast(grad, input.dtype)
end

local function can_add_in_place(grad)
  return release.sums_gradients_in_place
    and grad.storage == grad
    and holders[grad] == 1
    and shapes.is_dense(grad.shape, grad.strides)
end

local function add_gradients(old, new)
  local sum = can_add_in_place(old) and old or elementwise.kernel("add", old, new)
  sum.is_new_sum = sum.is_new_sum or sum ~= old or nil
  use(old, new)
  count_holder(old, -1)
  count_holder(new, -1)
  count_holder(sum, 1)
  return sum
end

-- A leaf's first gradient becomes its .grad without a copy, if nothing else refers to it and it has
-- the leaf's layout.
local function store_gradient(leaf, grad)
  local is_shared = grad.storage == grad and holders[grad] > 1
  local fits = grad.strides == leaf.strides
    or grad.strides and leaf.strides and shapes.equal(grad.strides, leaf.strides)
  local stored = fits and not is_shared and grad or tensor.new_like("AccumulateGrad", leaf)
  if leaf.storage.slot then
    state.set(leaf, "grad", tensor.categorize(stored, "gradients"))
  else
    leaf.grad = stored
  end
end

local function accumulate(node, grad)
  local leaf = node.output
  if grad then
    enter(leaf.scope or tensor.scope(), "AccumulateGrad")
    if not leaf.grad then
      store_gradient(leaf, grad)
    end
    use(grad, leaf.grad)
    count_holder(grad, -1)
  end
  for _, hook in ipairs(node.hooks or {}) do
    hook(leaf)
  end
end

local Task = {}
Task.__index = Task

function Task:deliver(targets, grads)
  local buffers, waiting = self.buffers, self.waiting
  for i = 1, #targets do
    local target, grad = targets[i], grads[i]
    if target and grad then
      buffers[target] = buffers[target] and add_gradients(buffers[target], grad) or grad
    end
  end
  for i = 1, #targets do
    local target = targets[i]
    if target and target.is_leaf then
      waiting[target] = waiting[target] - 1
      if waiting[target] == 0 then
        accumulate(target, buffers[target])
      end
    end
  end
end

local function let_go(grad)
  use(grad)
  count_holder(grad, -1)
end

local function apply(node, grad)
  enter(node.scope, node.kind.name)
  if node.done and node.had_saved then
    fail("backward goes through a graph a second time, but its saved tensors are freed")
  elseif node.before then
    node.before()
  end
  local grads = { node.kind.backward(node, grad) }
  local frees_early = node.kind.is_python and release.python_backward_owns_gradient
  if frees_early then
    let_go(grad)
  end
  for i = 1, #node do
    if node[i] and grads[i] then
      grads[i] = conform(grads[i], node[i].output)
      count_holder(grads[i], 1)
    end
  end
  if frees_early then
    return grads
  elseif not node.outputs then
    let_go(grad)
    return grads
  end
  for _, each in ipairs(grad) do
    if each then
      let_go(each)
    end
  end
  return grads
end

function Task:gather(port, grad)
  local owner = port[1]
  if grad and not self.buffers[owner] then
    self.buffers[owner] = {}
    for i = 1, #owner.outputs do
      self.buffers[owner][i] = false
    end
  end
  if grad then
    self.buffers[owner][port.index] = grad
  end
end

local NO_GRADIENTS = {}

function Task:run(node)
  local grad = self.buffers[node]
  if node.kind == graph.PORT then
    node.done = not self.retains
    return self:gather(node, grad)
  end
  local grads = grad and apply(node, grad) or NO_GRADIENTS
  if node.saved then
    tensor.use_all(node.saved)
  end
  if not self.retains then
    node.done, node.saved, node.had_saved = true, false, node.saved and true or nil
  end
  self:deliver(node, grads)
end

local function run_task(roots, grads, retains)
  local waiting, oldest = count_dependencies(roots)
  local task = setmetatable({ waiting = waiting, buffers = {}, retains = retains }, Task)
  local targets, nodes = {}, graph.nodes
  for i, root in ipairs(roots) do
    targets[i] = root.grad_fn
    count_holder(grads[i], 2) -- the caller has it too
  end
  task:deliver(targets, grads)
  for position = #nodes, oldest, -1 do
    if waiting[nodes[position]] then
      task:run(nodes[position])
    end
  end
  for _, grad in ipairs(grads) do
    count_holder(grad, -1)
  end
end

--- As torch.autograd.backward. A node's backward may call it again.
---@param roots Tensor[]
---@param grads Tensor[]
---@param retain_graph? boolean
function backward.run(roots, grads, retain_graph)
  local nested, scope, node_name = backward.running, enter(tensor.scope())
  local autocast_dtype = autocast.dtype
  backward.running, autocast.dtype = true, nil
  graph.with_enabled(false, run_task, roots, grads, retain_graph)
  enter(scope, node_name)
  while not nested and #callbacks > 0 do
    graph.with_enabled(false, table.remove(callbacks, 1))
  end
  backward.running, autocast.dtype = nested, autocast_dtype
  holders = nested and holders or {}
  tensor.use_all({ roots, grads })
end

---@param options? { gradient?: Tensor, retain_graph?: boolean }
function tensor.class:backward(options)
  options = options or {}
  if not self.grad_fn then
    fail("backward: this tensor doesn't require grad; is every parameter frozen?")
  elseif not options.gradient and self:numel() ~= 1 then
    fail("backward needs a scalar, not a tensor of shape %s", shapes.text(self.shape))
  end
  local grad = options.gradient or tensor.new_like("ones_like", self)
  backward.run({ self }, { grad }, options.retain_graph)
end

return backward

-- A small PyTorch whose tensors have shapes and no values. docs/torch-api.md is its manual.
local autocast = require("torch.autocast")
local dtypes = require("sim.dtypes")
local elementwise = require("torch.ops.elementwise")
local fail = require("fail")
local graph = require("torch.graph")
local join = require("torch.ops.join")
local lazy = require("torch.lazy")
local matmul = require("torch.ops.matmul")
local module = require("torch.nn.module")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")
local unary = require("torch.ops.unary")

local torch = {
  nn = require("torch.nn"),
  cat = join.cat,
  stack = join.stack,
  where = elementwise.where,
  matmul = matmul.matmul,
  bmm = matmul.bmm,
  addmm = matmul.addmm,
  baddbmm = matmul.baddbmm,
  autocast = autocast.run,
  hold = module.hold,
  frame = module.frame,
}

for _, library in ipairs({ dtypes, unary }) do
  for name, value in pairs(library) do
    torch[name] = value
  end
end

local function maker(op)
  return function(shape, dtype)
    if type(shape) ~= "table" or dtype ~= nil and (type(dtype) ~= "table" or not dtype.size) then
      fail("%s takes a shape and a dtype, as in ({ 8, 512 }, torch.int64)", op)
    end
    return tensor.new(op, shapes.from_arguments(0, shape), dtype or dtypes.float32)
  end
end

---@alias Maker fun(shape: integer[], dtype?: Dtype): Tensor

---@type Maker, Maker, Maker, Maker, Maker
torch.empty, torch.zeros, torch.ones, torch.full, torch.randn =
  maker("empty"), maker("zeros"), maker("ones"), maker("full"), maker("randn")

local make_input = maker("input")

--- A batch that is copied from the host.
---@type Maker
function torch.input(shape, dtype)
  return tensor.categorize(make_input(shape, dtype), "inputs")
end

---@param count integer
---@param dtype? Dtype int64 by default
---@return Tensor
function torch.arange(count, dtype)
  return tensor.new("arange", shapes.from_arguments(0, { count }), dtype or dtypes.int64)
end

---@param x Tensor
---@param dtype? Dtype
---@return Tensor
function torch.zeros_like(x, dtype)
  local result = tensor.new_like("zeros_like", tensor.check("zeros_like", x), dtype)
  tensor.use(x)
  return result
end
torch.ones_like, torch.empty_like = torch.zeros_like, torch.zeros_like

--- Says that these tensors, or lists of them, are alive until here, as when Python rebinds a name.
---@param ... Tensor|Tensor[]|nil
function torch.touch(...)
  for i = 1, select("#", ...) do
    tensor.use_all({ select(i, ...) or false })
  end
end

---@param body function
function torch.no_grad(body, ...)
  return graph.with_enabled(false, body, ...)
end

---@return boolean
function torch.is_grad_enabled()
  return graph.enabled
end

-- Loaded on first use, since most jobs need only some of them.
local LAZY_MEMBERS = {
  checkpoint = "torch.checkpoint",
  fully_shard = "torch.parallel.fsdp",
  optim = "torch.optim",
  GradScaler = "torch.grad_scaler",
  clip_grad_norm_ = "torch.clip",
  DataParallel = "torch.parallel.data_parallel",
  ShardedDataParallel = "torch.parallel.sharded_ddp",
  DistributedDataParallel = "torch.parallel.ddp",
}

---@type fun(equation: string, a: Tensor, b: Tensor): Tensor
function torch.einsum(...)
  return require("torch.ops.einsum").einsum(...)
end

-- Every method is a function too, as in torch.max(x, 1).
local function as_function(name)
  return function(x, ...)
    return tensor.class[name](tensor.check(name, x), ...)
  end
end

return setmetatable(torch, {
  __index = function(_, name)
    if LAZY_MEMBERS[name] then
      torch[name] = require(LAZY_MEMBERS[name])
    elseif type(tensor.class[name]) == "function" then
      torch[name] = as_function(name)
    else
      local words = require("words")
      local known, methods = words.sorted_keys(torch), words.sorted_keys(tensor.class)
      lazy.refuse("torch", name, table.move(methods, 1, #methods, #known + 1, known))
    end
    return torch[name]
  end,
})

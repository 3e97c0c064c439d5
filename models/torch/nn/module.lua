-- Modules: named parameters, buffers and children, kept in the order in which they were set.
--
-- A module's arguments stay alive until it returns, as Python's do. So does whatever it passes to
-- `hold`, which stands for a Python local that outlives its last use.
local dtypes = require("sim.dtypes")
local fail = require("fail")
local recorder = require("sim.recorder")
local shapes = require("torch.shapes")
local tensor = require("torch.tensor")

local Tensor, use_with_graph, enter = tensor.class, tensor.use_with_graph, tensor.enter

local module = {}

local held, held_count = {}, 0

--- Keeps a tensor, or a list of them, alive until the running module or frame returns.
---@generic T
---@param value T may be nil
---@return T
function module.hold(value)
  held_count = held_count + 1
  held[held_count] = value or false
  return value
end

local function leave_frame(first_held, ...)
  for i = held_count, first_held, -1 do
    local value = held[i]
    if value and value.storage then
      use_with_graph(value)
    elseif value then
      tensor.use_all(value)
    end
    held[i] = nil
  end
  held_count = first_held - 1
  return ...
end

local function hold_arguments(...)
  local first_held, count = held_count + 1, select("#", ...)
  for i = 1, count do
    local argument = i == 1 and (...) or select(i, ...)
    if argument and getmetatable(argument) == Tensor then
      held_count = held_count + 1
      held[held_count] = argument
    end
  end
  return first_held
end

--- Gives a function a Python function's frame: its arguments and what it holds die as it returns.
---@generic F: function
---@param body F
---@return F
function module.frame(body)
  return function(...)
    return leave_frame(hold_arguments(...), body(...))
  end
end

---@class Module
---@field training boolean
---@field scope Scope
---@field members string[] the names of its parameters, buffers and children
local Module = {}

local function is_module(value)
  return type(value) == "table" and rawget(value, "members") ~= nil
end

local function register(self, name, value)
  if
    is_module(value) or getmetatable(value) == Tensor and (value.is_parameter or value.is_buffer)
  then
    self.members[#self.members + 1] = name
  end
  rawset(self, name, value)
end

local function leave_scope(scope, node_name, ...)
  enter(scope, node_name)
  return ...
end

local function call(self, ...)
  local scope, node_name = enter(self.scope)
  local forward = self.forward or fail("a module has no function `forward`")
  return leave_scope(scope, node_name, leave_frame(hold_arguments(...), forward(self, ...)))
end

local function construct(class, ...)
  local self = { members = {}, training = true, scope = { name = "", sites = {} } }
  setmetatable(self, class)
  if class.init then
    class.init(self, ...)
  end
  return self
end

--- A new class of modules. Give it `init` and `forward`, and call it to make one.
---@param parent? table a class to inherit from
---@return table
function module.class(parent)
  local class = { __call = call, __newindex = register }
  class.__index = class
  return setmetatable(class, { __index = parent or Module, __call = construct })
end

local function on_host(dtype, ...)
  local shape = shapes.from_arguments(0, ...)
  local made = setmetatable({ shape = shape, dtype = dtype, last = 0, on_host = true }, Tensor)
  made.storage = made
  return made
end

--- A parameter. It takes no memory until its module goes to the GPU.
---@param ... integer|integer[] its shape
---@return Tensor
function module.Parameter(...)
  local parameter = on_host(dtypes.float32, ...)
  parameter.is_parameter = true
  return parameter:requires_grad_()
end

---@param shape integer[]
---@param dtype? Dtype by default a floating one, which follows the module's
---@return Tensor
function module.Buffer(shape, dtype)
  local buffer = on_host(dtype or dtypes.float32, shape)
  buffer.is_buffer, buffer.keeps_dtype = true, dtype ~= nil
  return buffer
end

local function joined(prefix, name)
  return prefix == "" and tostring(name) or prefix .. "." .. name
end

local NONE = {}

-- The names of the members that have a field: "members" for modules, "is_parameter" or "is_buffer".
local function members_of(self, wanted)
  local found, names = NONE, self.members
  for i = 1, #names do
    local member = self[names[i]]
    if member and member[wanted] then
      found = found == NONE and {} or found
      found[#found + 1] = names[i]
    end
  end
  return found
end

local function collect_modules(self, prefix, list, seen)
  if not seen or not seen[self] then
    list[#list + 1] = { name = prefix, module = self }
    for _, name in ipairs(members_of(self, "members")) do
      collect_modules(self[name], joined(prefix, name), list, seen)
    end
  end
  if seen then
    seen[self] = true
  end
  return list
end

--- This module and all below it, each before its children.
---@param with_repeats? boolean lists a shared module under each of its names
---@return { name: string, module: Module }[]
function Module:named_modules(with_repeats)
  return collect_modules(self, "", {}, not with_repeats and {} or nil)
end

--- A module's own parameters, or its own buffers, without those of its children.
---@param kind "is_parameter"|"is_buffer"
---@return Tensor[]
function Module:own(kind)
  local list = {}
  for i, name in ipairs(members_of(self, kind)) do
    list[i] = self[name]
  end
  return list
end

local function collect_tensors(self, kind)
  local list, seen = {}, {}
  for _, entry in ipairs(self:named_modules()) do
    for _, name in ipairs(members_of(entry.module, kind)) do
      local member = entry.module[name]
      if not seen[member] then
        list[#list + 1], seen[member] = member, true
        member.name = joined(entry.name, name)
      end
    end
  end
  return list
end

--- Each parameter once. This also sets each one's `name`, as in "h.0.mlp.weight".
---@return Tensor[]
function Module:parameters()
  return collect_tensors(self, "is_parameter")
end

---@return Tensor[]
function Module:buffers()
  return collect_tensors(self, "is_buffer")
end

--- Allocates a parameter or a buffer for good.
---@param dtype? Dtype for a floating one
function module.move_to_gpu(member, scope, op, dtype)
  if member.on_host then
    local outer = enter(scope)
    member.dtype = member.dtype.floating and not member.keeps_dtype and dtype or member.dtype
    member.bytes, member.site = shapes.numel(member.shape) * member.dtype.size, tensor.site(op)
    member.category = member.is_parameter and "parameters" or "buffers"
    member.on_host, member.scope = nil, scope
    recorder.allocate(member)
    member.slot = 0
    enter(outer)
  end
end

local function move_tree(self, dtype)
  for _, name in ipairs(members_of(self, "members")) do
    move_tree(self[name], dtype)
  end
  for _, kind in ipairs({ "is_parameter", "is_buffer" }) do
    for _, name in ipairs(members_of(self, kind)) do
      module.move_to_gpu(self[name], self.scope, tostring(name), dtype)
    end
  end
end

--- Gives each module below this one its dotted name, for reports.
function Module:name_modules()
  for _, entry in ipairs(self:named_modules()) do
    entry.module.scope = { name = entry.name, sites = {} }
  end
end

--- Allocates the parameters and buffers.
---@param dtype? Dtype for the floating ones; float32 by default
---@return self
function Module:cuda(dtype)
  self:name_modules()
  move_tree(self, dtype)
  return self
end

---@param mode? boolean true by default
---@return self
function Module:train(mode)
  self.training = mode ~= false
  for _, name in ipairs(members_of(self, "members")) do
    self[name]:train(mode)
  end
  return self
end

---@return self
function Module:eval()
  return self:train(false)
end

---@param required? boolean true by default
---@return self
function Module:requires_grad_(required)
  for _, parameter in ipairs(self:parameters()) do
    parameter:requires_grad_(required)
  end
  return self
end

return module

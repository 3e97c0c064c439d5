-- SGD works in place. With momentum it keeps one tensor the size of each parameter.
local optimizer_class = require("torch.optim.base")
local tensor = require("torch.tensor")

local function momentum_buffer(parameter)
  return { tensor.new_like("momentum_buffer", parameter) }
end

local SGD = optimizer_class("SGD")

function SGD:update(parameters)
  for _, parameter in ipairs((self.options.momentum or 0) ~= 0 and parameters or {}) do
    self:state_of(parameter, momentum_buffer)
  end
end

return SGD

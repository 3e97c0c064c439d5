-- The layers that no built-in network has: further norms, activations and the losses.
local F = require("torch.nn.functional")
local dtypes = require("sim.dtypes")
local module = require("torch.nn.module")

local extra = {}

local function define(name, forward, init)
  extra[name] = module.class()
  extra[name].forward, extra[name].init = forward, init
end

local function keep_setting(self, setting)
  self.setting = setting
end

define("Identity", function(_, x)
  return x
end)

define("Flatten", function(_, x)
  return x:flatten(1)
end)

for name, op in pairs({ LeakyReLU = "leaky_relu", ELU = "elu", Softplus = "softplus" }) do
  define(name, function(_, x)
    return F[op](x)
  end)
end

for name, op in pairs({ Softmax = "softmax", LogSoftmax = "log_softmax" }) do
  define(name, function(self, x)
    return F[op](x, self.setting or -1)
  end, keep_setting)
end

for name, op in pairs({
  CrossEntropyLoss = "cross_entropy",
  NLLLoss = "nll_loss",
  MSELoss = "mse_loss",
  L1Loss = "l1_loss",
  SmoothL1Loss = "smooth_l1_loss",
  BCEWithLogitsLoss = "binary_cross_entropy_with_logits",
}) do
  define(name, function(self, x, target)
    return F[op](x, target, self.setting)
  end, keep_setting)
end

---@overload fun(width: integer): Module
extra.RMSNorm = module.class()

function extra.RMSNorm:init(width)
  self.weight = module.Parameter(width or false)
end

function extra.RMSNorm:forward(x)
  return F.rms_norm(x, self.weight)
end

---@overload fun(features: integer): Module
extra.BatchNorm1d = module.class()

function extra.BatchNorm1d:init(features)
  self.weight = module.Parameter(features or false)
  self.bias = module.Parameter(features)
  self.running_mean = module.Buffer({ features })
  self.running_var = module.Buffer({ features })
  self.num_batches_tracked = module.Buffer({}, dtypes.int64)
end

function extra.BatchNorm1d:forward(x)
  return F.batch_norm(x, self.weight, self.bias)
end

return extra

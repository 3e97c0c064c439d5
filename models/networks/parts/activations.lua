-- The activations that a config can name. Several are written out in Python, op by op, and each of
-- those ops has a result the size of the input.
local fail = require("fail")
local torch = require("torch")
local words = require("words")

local F = torch.nn.functional

local ACTIVATIONS = {
  relu = F.relu,
  relu2 = function(x)
    return torch.hold(F.relu(x)):square()
  end,
  tanh = F.tanh,
  sigmoid = F.sigmoid,
  silu = F.silu,
  swish = F.silu,
  gelu = F.gelu,
  gelu_pytorch_tanh = F.gelu,
  gelu_new = function(x)
    return 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.044715 * x:pow(3))))
  end,
  gelu_fast = function(x)
    return 0.5 * x * (1 + torch.tanh(x * 0.8 * (1 + 0.044715 * x * x)))
  end,
  gelu_python = function(x)
    return x * 0.5 * (1 + torch.erf(x / 1.4))
  end,
  quick_gelu = function(x)
    return x * torch.sigmoid(1.702 * x)
  end,
}

---@param name string
---@return fun(x: Tensor): Tensor
return function(name)
  if not ACTIVATIONS[name] then
    local hint = words.suggest(tostring(name), words.sorted_keys(ACTIVATIONS))
    local source = require("networks.config").source_of(name)
    fail("%sthe activation '%s' isn't modelled; %s", source and source .. ": " or "", name, hint)
  end
  return torch.frame(ACTIVATIONS[name])
end

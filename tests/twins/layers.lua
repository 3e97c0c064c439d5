-- Layers, optimizers, and graphs that backward reaches twice or never.
local cases = require("cases")
local torch = require("torch")

local nn, optim, B, T, D = torch.nn, torch.optim, cases.B, cases.T, cases.D
local constant, ids, mask, x = cases.constant, cases.ids, cases.mask, cases.x

local function layer(module)
  return module:cuda()
end

local function trained(kind, options)
  local model = layer(nn.Sequential(nn.Linear(D, 400), nn.Linear(400, 300)))
  local optimizer = kind(model:parameters(), options)
  for _ = 1, 2 do
    model(constant()):sum():backward()
    torch.autocast(nil, optimizer.step, optimizer)
    optimizer:zero_grad()
  end
  return x()
end

local dropped_graph = torch.frame(function(a)
  a:exp():sin()
  return a:cos()
end)

local unreached_local = torch.frame(function(a)
  local side = torch.hold((a * 2):sin():exp())
  return a:cos() * side:detach()
end)

local detached_target = torch.frame(function(a)
  return a:cos() * (a * 2):sin():exp():view(-1):detach():view(B, T, D)
end)

local without_gradients = torch.frame(function(a)
  local side = torch.no_grad(function()
    return a:sin():exp()
  end)
  return a * side
end)

local retained = torch.frame(function(a)
  local trunk = a:sin():exp()
  trunk:sum():backward({ retain_graph = true })
  return trunk:cos()
end)

local used_thrice = torch.frame(function(a)
  return a:sin() + a * a:transpose(0, 1):contiguous():transpose(0, 1)
end)

local function attention(options)
  return layer(nn.MultiheadAttention(D, 5, options))
end

local function encoder_layer(options)
  options.dim_feedforward = 400
  return layer(nn.TransformerEncoderLayer(D, 5, options))
end

local function on_itself(attend, a, options)
  return (attend(a, a, a, options))
end

local function across(attend, a, memory, options)
  return (attend(a, memory, memory, options))
end

local function perceptron(...)
  local layers = { nn.Linear(D, 400), ... }
  table.insert(layers, nn.Linear(400, D))
  return layer(nn.Sequential(layers))
end

-- stylua: ignore
local CASES = {
  activations = function()
    return perceptron(nn.GELU(), nn.SiLU(), nn.Tanh(), nn.LeakyReLU())(x())
  end,
  identity = function()
    return perceptron(nn.Identity(), nn.Sigmoid(), nn.Dropout(), nn.ReLU())(x())
  end,
  relu_in_place = function() return perceptron(nn.ReLU({ inplace = true }))(x()) end,
  layer_norm = function() return perceptron(nn.LayerNorm(400), nn.Softmax(-1))(x()) end,
  flatten = function()
    return layer(nn.Sequential(nn.Embedding(300, D), nn.Flatten()))(ids(B, T))
  end,
  cross_entropy = function() return nn.CrossEntropyLoss()(x(T, D), ids(T)) end,
  nll_loss = function() return nn.NLLLoss()(nn.LogSoftmax(-1)(x(T, D)), ids(T)) end,
  mse_loss = function() return nn.MSELoss({ reduction = "sum" })(x(), constant()) end,
  binary_cross_entropy = function()
    return nn.BCEWithLogitsLoss({ reduction = "none" })(x(), constant())
  end,
  sgd = function() return trained(optim.SGD) end,
  sgd_momentum = function() return trained(optim.SGD, { momentum = 0.9 }) end,
  sgd_decay = function()
    return trained(optim.SGD, { momentum = 0.9, weight_decay = 0.1, nesterov = true })
  end,
  adam = function() return trained(optim.Adam) end,
  adam_decay = function() return trained(optim.Adam, { weight_decay = 0.1, amsgrad = true }) end,
  adamw = function() return trained(optim.AdamW, { weight_decay = 0.1 }) end,
  dropped_graph = function() return dropped_graph(x()) end,
  unreached_local = function() return unreached_local(x()) end,
  detached_target = function() return detached_target(x()) end,
  without_gradients = function() return without_gradients(x()) end,
  retained = function() return retained(x()) end,
  used_thrice = function() return used_thrice(x()) end,
}

-- stylua: ignore
local CASES_OF_PYTORCH_2 = {
  batch_norm = function() return layer(nn.BatchNorm1d(50))(x(T, 50)) end,
  adam_single = function() return trained(optim.Adam, { foreach = false }) end,
  adam_fused = function() return trained(optim.Adam, { fused = true }) end,
  rms_norm = function() return perceptron(nn.RMSNorm(400))(x()) end,
  attention = function() return on_itself(attention({ dropout = 0.1 }), x(T, B, D)) end,
  attention_masked = function()
    return on_itself(attention({ batch_first = true }), x(), { attn_mask = mask(T, T) })
  end,
  attention_across = function()
    return across(attention(), x(T, B, D), x(70, B, D), { need_weights = false })
  end,
  attention_apart = function() return (attention()(x(T, B, D), x(70, B, D), x(70, B, D))) end,
  encoder_layer = function() return encoder_layer({ batch_first = true })(x(), nil, mask(B, T)) end,
  encoder_layer_causal = function()
    local options = { norm_first = true, activation = "gelu" }
    return encoder_layer(options)(x(T, B, D), mask(T, T), nil, true)
  end,
}

return cases.scenario(CASES, CASES_OF_PYTORCH_2)

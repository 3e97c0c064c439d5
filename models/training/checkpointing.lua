-- transformers' gradient_checkpointing_enable: while training, each layer runs under a checkpoint,
-- and no key-value cache is kept.
local fail = require("fail")
local release = require("release")
local torch = require("torch")

local function checkpoint_forward(layer, options)
  local forward = layer.forward
  function layer.forward(...)
    if not layer.training then
      return forward(...)
    end
    return torch.checkpoint(options, forward, ...)
  end
end

-- Before transformers 5, the checkpoint wraps the whole call, so FSDP's hooks run again too.
local function checkpoint_call(layer, options)
  local class = getmetatable(layer)
  local subclass, call = torch.nn.module(class), class.__call
  local function run(...)
    return call(layer, ...)
  end
  function subclass.__call(_, ...)
    if not layer.training then
      return run(...)
    end
    return torch.checkpoint(options, run, ...)
  end
  setmetatable(layer, subclass)
end

local function cache_only_in_evaluation(network, configs)
  local train = network.train
  function network:train(mode)
    for _, config in ipairs(configs) do
      config.use_cache = mode == false
    end
    return train(self, mode)
  end
  network:train(network.training)
end

---@param network Module
---@param reentrant? boolean by default as the release does
return function(network, reentrant)
  local checkpoint_layer = release.checkpoints_layer_forward and checkpoint_forward
    or checkpoint_call
  local options, caching, found = { use_reentrant = reentrant }, {}, false
  for _, entry in ipairs(network:named_modules()) do
    local module, config = entry.module, entry.module.config
    module.checkpointed = true
    if module.is_layer then
      checkpoint_layer(module, options)
      found = true
    end
    if type(config) == "table" and config.use_cache then
      caching[#caching + 1] = config
    end
  end
  if not found then
    fail("--checkpointing: no module of this model has is_layer set")
  end
  cache_only_in_evaluation(network, caching)
end

-- What the losses share that never hold all the logits. They take the last hidden states and the
-- weight of the network's head, and the head itself isn't called.
local fail = require("fail")
local torch = require("torch")

local head = {}

local function key_of_head(network)
  return network.lm_head and "lm_head" or network.embed_out and "embed_out" or nil
end

---@param network Module
---@return boolean
function head.exists(network)
  return key_of_head(network) ~= nil
end

--- Runs a causal network as far as its head.
---@param network Module
---@param forward fun(network: Module, batch: Batch): Outputs the network's own
---@param batch Batch
---@return Tensor hidden [batch, length, width]
---@return Outputs outputs without logits or a loss
function head.hidden_states(network, forward, batch)
  local key, hidden = key_of_head(network), nil
  local layer = network[key]
  -- Whatever the network does with its logits, such as capping them, it does with an empty tensor.
  network[key] = function(x)
    hidden = x
    return x:new_empty(0)
  end
  local outputs = forward(network, setmetatable({ labels = false }, { __index = batch }))
  network[key], outputs.logits, outputs.loss = layer, nil, nil
  return hidden, outputs
end

--- The hidden states before the network picked the positions that get logits. Older releases of
--- PyTorch differentiate that slice, even though it takes them all.
---@param hidden Tensor
---@return Tensor
function head.unsliced(hidden)
  while hidden.grad_fn and (hidden.grad_fn.kind or {}).name == "SliceBackward" do
    hidden = hidden.grad_fn[1].output
  end
  return hidden
end

--- The head's weight. With an adapter on the head, these losses read that of the layer below.
---@param network Module
---@return Tensor
function head.weight(network)
  local layer = network[key_of_head(network)]
  while layer.base_layer or layer.modules_to_save do
    layer = layer.base_layer or layer.modules_to_save.default
  end
  if layer.weight.is_quantized then
    fail("a fused loss reads the weight of lm_head, so lm_head can't be quantized")
  end
  return layer.weight
end

--- Makes a causal network compute its loss without logits.
---@param network Module
---@param loss fun(hidden: Tensor, weight: Tensor, labels: Tensor): Tensor
---@param in_evaluation boolean whether it does so in evaluation too
function head.fuse(network, loss, in_evaluation)
  local forward = network.forward
  function network:forward(batch)
    if not batch.labels or not (self.training or in_evaluation) then
      return forward(self, batch)
    end
    local hidden, outputs = head.hidden_states(self, forward, batch)
    outputs.loss = loss(torch.hold(hidden), head.weight(self), batch.labels)
    outputs.loss = outputs.aux_loss and outputs.loss + outputs.aux_loss or outputs.loss
    torch.hold(outputs.cache)
    return outputs
  end
end

return head

-- axolotl's fused LoRA. One autograd function stands for the MLP, one for the queries, keys and
-- values, and one for the attention's output. They multiply in the input's dtype and add in place,
-- so they save no fp32 copies of their input, as peft's layers do.
local autocast = require("torch.autocast")
local fail = require("fail")
local graph = require("torch.graph")
local on_gpu = require("training.trainer.frameworks.loading")
local sim = require("sim")
local tensor = require("torch.tensor")
local torch = require("torch")
local workspaces = require("torch.ops.blas_workspaces")

local hold, matmul, use = torch.hold, torch.matmul, tensor.use

-- A node saves its input, the input after dropout, and then the two matrices of each adapter.
local FIRST_MATRIX = 3

local function rows(x)
  return x:reshape(-1, x:size(-1))
end

-- As addmm_, which takes only cuBLAS's workspace.
local function multiply_in_place(a, b)
  workspaces.take()
  use(a, b)
end

local function weight_of(adapter)
  local base = adapter.base_layer
  return base.bits and base:dequantize() or base.weight
end

local function matrices_of(adapter)
  return adapter.lora_A.default.weight, adapter.lora_B.default.weight
end

-- x times the weight and the two matrices, each already turned to face it.
local function product(x, dropped, weight, first, second)
  local result = matmul(rows(x), weight)
  use(weight)
  first, second = first:to(x.dtype), second:to(x.dtype)
  multiply_in_place(matmul(rows(dropped), first), second)
  use(first, result)
  return result
end

local function project(adapter, x, dropped)
  local down, up = matrices_of(adapter)
  local result = product(x, dropped, weight_of(adapter):t(), down:t(), up:t())
  return result:view(x:size(0), x:size(1), -1)
end

-- Returns the gradient of the adapter's middle, and those of its two matrices.
local function adapter_gradients(grad, input, down, up)
  local of_middle = matmul(grad, up)
  local of_down, of_up = tensor.new_like("", down), tensor.new_like("", up)
  multiply_in_place(input, of_middle)
  multiply_in_place(matmul(down, input:t()), grad)
  return hold(of_middle), of_down, of_up
end

-- The adapters that share one input, in the order in which their gradients are added.
local function input_gradients(node, numbers, grads, results)
  local x, dropped, middles = rows(node.saved[1]), rows(node.saved[2]), {}
  for i, number in ipairs(numbers) do
    local at = FIRST_MATRIX + 2 * (number - 1)
    middles[i], results[at], results[at + 1] =
      adapter_gradients(grads[i], dropped, node.saved[at], node.saved[at + 1])
  end
  local of_input = matmul(grads[1], weight_of(node.adapters[numbers[1]]))
  for i = 2, #numbers do
    multiply_in_place(grads[i], weight_of(node.adapters[numbers[i]]))
  end
  results[1] = of_input:view(node.saved[1].shape)
  results[2] = node.has_dropout and torch.zeros_like(x):view(node.saved[1].shape)
  for i = 1, #numbers do
    multiply_in_place(middles[i], of_input)
  end
  return results
end

local function unpacked(results)
  tensor.use_all(results)
  return table.unpack(results)
end

local QKVBackward = {
  name = "LoRA_QKVBackward",
  backward = torch.frame(function(node, grads)
    local flat = hold({ rows(grads[1]), rows(grads[2]), rows(grads[3]) })
    return unpacked(input_gradients(node, { 1, 2, 3 }, flat, {}))
  end),
}

local OutputBackward = {
  name = "LoRA_OBackward",
  backward = torch.frame(function(node, grad)
    local flat, dropped = hold(rows(grad)), rows(node.saved[2])
    local down, up = table.unpack(node.saved, FIRST_MATRIX)
    local of_middle, of_down, of_up = adapter_gradients(flat, dropped, down, up)
    local of_input, shape = matmul(flat, weight_of(node.adapters[1])), node.saved[1].shape
    local of_dropped = node.has_dropout and (matmul(of_middle, down) * 2):view(shape)
    if not of_dropped then
      multiply_in_place(of_middle, down)
    end
    return unpacked({ of_input:view(shape), of_dropped, of_down, of_up })
  end),
}

-- The activation's backward writes the hidden states over the incoming gradient, and the two
-- gradients over the saved gate and up.
local MLPBackward = {
  name = "LoRA_MLPBackward",
  backward = torch.frame(function(node, grad)
    local flat, results = hold(rows(grad)), {}
    local at = FIRST_MATRIX + 4
    local down, up, gate, widened = table.unpack(node.saved, at)
    local hidden = hold(product(flat, flat, weight_of(node.adapters[3]), up, down))
    results[at], results[at + 1] = select(2, adapter_gradients(flat, hidden, down, up))
    return unpacked(input_gradients(node, { 2, 1 }, { rows(widened), rows(gate) }, results))
  end),
}

local function compute_mlp(adapters, x, dropped)
  local gate, widened = project(adapters[1], x, dropped), project(adapters[2], x, dropped)
  local hidden = hold(tensor.new_like("glu", gate))
  return { project(adapters[3], hidden, hidden) }, hold({ gate, widened })
end

local function compute_projections(adapters, x, dropped)
  local results = {}
  for i, adapter in ipairs(adapters) do
    results[i] = project(adapter, x, dropped)
  end
  return results, {}
end

local function forward(compute, adapters, x, dropped)
  local results, kept = compute(adapters, x, dropped)
  local saved = { x, dropped }
  for _, adapter in ipairs(adapters) do
    for _, matrix in ipairs({ matrices_of(adapter) }) do
      saved[#saved + 1] = matrix:to(x.dtype)
    end
  end
  return results, hold(table.move(kept, 1, #kept, #saved + 1, saved))
end

-- Autocast doesn't cast for addmm_, so it raises an error after a LayerNorm, which gives fp32.
local function check_input(x)
  if autocast.dtype and x.dtype == torch.float32 then
    fail(
      "the real job fails before memory matters, since this model hands axolotl's LoRA kernels "
        .. "an input in float32. Set lora_qkv_kernel: false, which leaves all of them off"
    )
  end
end

-- The first adapter's dropout serves them all.
local apply = torch.frame(function(kind, compute, adapters, x)
  check_input(x)
  local dropout = adapters[1].lora_dropout.default
  local has_dropout = dropout.p > 0 and dropout.training
  local dropped = has_dropout and hold(dropout(x)) or x
  local inputs = { x, has_dropout and dropped or {} }
  for _, adapter in ipairs(adapters) do
    table.move({ matrices_of(adapter) }, 1, 2, #inputs + 1, inputs)
  end
  local node = graph.node_of_list(kind, inputs)
  local results, saved = torch.no_grad(torch.frame(forward), compute, adapters, x, dropped)
  if node then
    node.adapters, node.has_dropout = adapters, has_dropout
    graph.save(node, table.unpack(saved))
  end
  return #results == 1 and graph.attach(node, results[1]) or graph.attach_all(node, results)
end)

local function adapters_of(module, names)
  local adapters = {}
  for i, name in ipairs(names) do
    if not module[name] or not module[name].lora_A then
      return nil
    end
    adapters[i] = module[name]
  end
  return adapters
end

local function patch_mlp(module, adapters)
  function module.forward(_, x)
    return apply(MLPBackward, compute_mlp, adapters, x)
  end
end

-- The network asks for the queries first, and then finds the keys and the values ready.
local function patch_projections(_, adapters)
  local results
  for position, adapter in ipairs(adapters) do
    function adapter.forward(_, x)
      results = position == 1 and apply(QKVBackward, compute_projections, adapters, x) or results
      return results[position]
    end
  end
end

local function patch_output(_, adapters)
  adapters[1].forward = function(_, x)
    return apply(OutputBackward, compute_projections, adapters, x)
  end
end

local PATCHES = {
  { "lora_mlp_kernel", { "gate_proj", "up_proj", "down_proj" }, patch_mlp },
  { "lora_qkv_kernel", { "q_proj", "k_proj", "v_proj" }, patch_projections },
  { "lora_o_kernel", { "o_proj" }, patch_output },
}

--- Patches each kernel that is on into every module whose layers all have adapters.
---@param job TrainingJob
return function(job)
  local options = job.options
  if options.dora or options.dpo or options.quantize == "int8" or on_gpu.has_zero_init(job) then
    return sim.note(
      "axolotl's LoRA kernels aren't modelled with DoRA, DPO, 8-bit weights or ZeRO-3, so peft's "
        .. "layers are assumed, which need more."
    )
  end
  for _, entry in ipairs(job.network:named_modules()) do
    for _, patch in ipairs(PATCHES) do
      local adapters = options[patch[1]] and adapters_of(entry.module, patch[2])
      if adapters and not entry.name:find("experts") then
        patch[3](entry.module, adapters)
      end
    end
  end
end

-- Wrong use of the library is refused with the scenario's line and the cause.
local t = require("tests.harness")

local SCENARIO = [[
local torch = require("torch")
local nn, F = torch.nn, torch.nn.functional
return { run = function()
  local x, ids = torch.empty({ 4, 6 }), torch.empty({ 4 }, torch.int64)
  local _ = %s
end }
]]

for _, case in ipairs({
  { "x + torch.empty({ 5 })", "shapes [4, 6] and [5] don't broadcast" },
  { "x + {}", "add takes a tensor, not a table" },
  { "x * nil", "mul takes a tensor, not a nil" },
  { "x ^ x", "a tensor as the exponent" },
  { "x:view(5, -1)", "can't be seen as [5, -1]" },
  { "x:t():view(-1)", "use reshape" },
  { "x:sum(2)", "dimension 2 is out of range" },
  { "x:slice(1, 0.5)", "the ends of a slice are whole numbers" },
  { "x:narrow(1, 4, 3)", "don't fit into a size of 6" },
  { "x:split({ 2, 3 }, 1)", "don't add up to 6" },
  { "x:chunk(0)", "chunk takes a whole number from 1" },
  { "x:topk(7)", "topk takes a whole number up to 6" },
  { "x:matmul(x)", "can't be multiplied" },
  { "x:matmul(x:t():half())", "one operand is float32 and the other float16" },
  { "x:unfold(0, 2, 1)", "'unfold'); there is no such method" },
  { "x.view(2, 12)", "with a colon" },
  { "x:requires_grad_():add_(1)", "can't overwrite a leaf that requires grad" },
  { "torch.cat(x, x)", "cat takes a list of tensors" },
  { "torch.max(3)", "max takes a tensor, not a number" },
  { "torch.einsum('ij->i', x, x)", "einsum takes two operands" },
  { "torch.einsum('ij,ji->i', x, x)", "don't broadcast" },
  { "torch.flaten", "did you mean 'flatten'?" },
  { "torch.autocast(torch.float16, F.linear, x, 3)", "linear takes a tensor, not a number" },
  { "nn.Conv2d", "nn.Conv2d isn't modelled" },
  { "F.mse_los", "did you mean 'mse_loss'?" },
  { "F.mse_loss(x, ids)", "shapes [4, 6] and [4] differ" },
  { "F.cross_entropy(x, ids:float())", "labels are whole numbers" },
  { "F.cross_entropy(x, ids, { reducton = 'sum' })", "did you mean 'reduction'?" },
  { "F.layer_norm(x, { 6 })", "layer_norm takes a tensor, not a table" },
  { "nn.Linear(5, 2):cuda()(x)", "doesn't have the layer's 5 features" },
  { "nn.Linear(6, 2)(x)", "call model:cuda() first" },
  { "nn.Linear(6)", "must be a whole number" },
  { "nn.Linear(6, 2, false)", "{ bias = false }" },
  { "nn.LayerNorm({ 4, 6 })", "one width" },
  { "nn.Sequential(nn.ReLU, nn.ReLU())", "is a class" },
  { "nn.MultiheadAttention(6, 4)", "can't be split into 4 heads" },
  { "torch.optim.Adagrad", "torch.optim.Adagrad isn't modelled" },
}) do
  t.test(case[1] .. " is refused", function()
    local path = t.write("net.lua", SCENARIO:format(case[1]))
    t.refused(t.oomsim({ "run", path }), "net.lua:5: ", case[2])
  end)
end

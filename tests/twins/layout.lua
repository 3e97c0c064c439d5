-- Views, copies that change the layout, joins, and ops in place.
local cases = require("cases")
local torch = require("torch")

local F, B, T, D = torch.nn.functional, cases.B, cases.T, cases.D
local constant, ids, mask, w, x = cases.constant, cases.ids, cases.mask, cases.w, cases.x

local gate = torch.frame(function(a, b)
  return a * b
end)

local function ends(first, _, last)
  return { first, last }
end

local assigned = torch.frame(function(whole, part)
  whole:narrow(1, 0, 50):copy_(part)
  return whole
end)

-- stylua: ignore
local CASES = {
  view = function() return x():view(-1, D) end,
  reshape_copy = function() return x():transpose(0, 1):reshape(-1, D) end,
  flatten = function() return x():transpose(1, 2):flatten(1) end,
  view_as = function() return x():view_as(constant(B * T, D)) end,
  squeeze = function() return x(B, 1, D):squeeze(1):unsqueeze(0):squeeze() end,
  permute = function() return x():permute(2, 0, 1):contiguous() end,
  transpose = function() return x(T, D):t() * 2 end,
  expand = function() return x(T, 1):expand(B, T, D) * 2 end,
  expand_as = function() return x(D):expand_as(constant()):contiguous() end,
  slice = function() return x():slice(0):slice(1, 1) end,
  slice_step = function() return x():slice(-1, nil, nil, 2) * 2 end,
  narrow = function() return x():narrow(2, 8, 100):contiguous() end,
  select = function() return x():select(1, 0) end,
  split = function() return torch.cat(ends(x():split(64, 2)), 2) end,
  split_sizes = function() return (select(2, x():split({ 60, 100 }, 2))) end,
  chunk = function() return gate(x():chunk(2, -1)) end,
  unbind = function() return gate(x(2, T, D):unbind(0)) end,
  unbind_partly = function() return (x():unbind(0)) end,
  cat = function() return torch.cat({ x(), x(B, 7, D) }, 1) end,
  cat_mixed = function() return torch.cat({ x(), w(B, 7, D) }, 1) end,
  cat_transposed = function() return torch.cat({ x():transpose(1, 2), constant(B, D, 5) }, 2) end,
  stack = function() return torch.stack({ x(), x() }, 1) end,
  stack_last = function()
    return torch.stack({ x(), x():transpose(0, 1):contiguous():transpose(0, 1) }, -1)
  end,
  pad = function() return F.pad(x(), 5) end,
  pad_both = function() return F.pad(x(), { 1, 2, 3, 0 }) end,
  tile = function() return x(T, D):tile(B, 1, 2) end,
  flip = function() return x():flip(1) end,
  roll = function() return x():roll(1, 1) end,
  gather = function() return x():gather(1, ids(B, 40, D)) end,
  index_select = function() return x():index_select(1, ids(40)) end,
  embedding = function() return F.embedding(ids(B, T), w(300, D)) end,
  embedding_transposed = function()
    return F.embedding(ids(B, T):t(), w(300, D)):transpose(0, 1)
  end,
  one_hot = function() return x() * F.one_hot(ids(B, T), D) end,
  add_in_place = function() return x():add_(x(D)) end,
  sub_in_place = function() return x():sub_(x()) end,
  mul_in_place = function() return x():mul_(x()) end,
  mul_number_in_place = function() return x():mul_(2) end,
  div_in_place = function() return x():div_(x(D)) end,
  relu_in_place = function() return x():relu_() end,
  masked_fill_in_place = function() return x():masked_fill_(mask(T, D), 0) end,
  add_in_view = function() return x():view(-1, D):add_(x(D)) end,
  relu_in_view = function() return x():transpose(0, 1):relu_() end,
  mul_in_slice = function() return x():narrow(1, 0, 50):mul_(2) end,
  copy_in_slice = function() return assigned(constant(), x(B, 50, D)) end,
  zero_in_slice = function() return x():narrow(1, 0, 50):zero_() end,
  copy_in_own_slice = function() return assigned(x(), x(D)) end,
  relu_after_linear = function() return F.linear(x(), w(200, D), w(200)):relu_() end,
  relu_after_matmul = function() return x():matmul(x(B, D, 50)):relu_() end,
}

-- stylua: ignore
local CASES_OF_PYTORCH_2 = {
  unflatten = function() return x():unflatten(2, { 5, 32 }):transpose(1, 2):contiguous() end,
  repeat_interleave = function() return x():repeat_interleave(3, 1) end,
}

return cases.scenario(CASES, CASES_OF_PYTORCH_2)

-- What T5, BART and Pegasus do about overflow when their hidden states are in fp16. That takes
-- weights in fp16, since under autocast alone the residual sums are in fp32.
local sim = require("sim")
local torch = require("torch")

local overflow = {
  ---@type string? names a precision under which all this is left out
  left_out_under = nil,
}

local function applies_to(x)
  if x.dtype == torch.float16 and overflow.left_out_under then
    local note = "Under %s, the temporaries of the model's own checks for overflow are left out."
    sim.note(note:format(overflow.left_out_under))
  end
  return x.dtype == torch.float16 and not overflow.left_out_under
end

-- PyTorch finds infinities by comparing the absolute values.
local function is_infinite(x)
  return x:abs():eq(math.huge)
end

--- Looks for values that aren't finite, and is assumed to find none.
---@param x Tensor
---@param is_one_test boolean with isfinite, and not with isinf and isnan
function overflow.look_for(x, is_one_test)
  if not applies_to(x) then
    return
  end
  x = x:detach()
  if is_one_test then
    torch.touch((x:eq(x) * is_infinite(x)):all())
  else
    torch.touch(is_infinite(x):any())
    torch.touch(x:isnan():any())
  end
end

--- Clamps the values into the range of fp16.
---@param x Tensor
---@param looks_first? boolean the bound depends on whether a value is infinite
---@return Tensor
function overflow.clamp(x, looks_first)
  if not applies_to(x) then
    return x
  elseif not looks_first then
    return x:clamp(-1, 1)
  end
  local bound = is_infinite(x:detach()):any():float()
  return x:clamp(-bound, bound)
end

return overflow

-- Activation checkpointing: a function keeps only its arguments for backward, and runs again there.
local fail = require("fail")
local graph = require("torch.graph")
local release = require("release")

local function check_available(is_reentrant)
  if graph.on_save then
    fail("a checkpoint inside a non-reentrant checkpoint isn't modelled")
  elseif not is_reentrant and not release.checkpoints_with_hooks then
    fail("non-reentrant checkpointing needs PyTorch 2")
  end
end

--- Calls a function or a module under a checkpoint. Options may come first; without them, the
--- checkpoint is reentrant only where the release has no other kind.
---@overload fun(options: { use_reentrant: boolean }, body: function|Module, ...): ...
---@param body function|Module
local function checkpoint(body, ...)
  local is_reentrant, arguments = not release.checkpoints_with_hooks, table.pack(...)
  if type(body) == "table" and not getmetatable(body) then
    require("words").check_keys(body, { use_reentrant = true }, "checkpoint")
    if body.use_reentrant ~= nil then
      is_reentrant = body.use_reentrant
    end
    body, arguments = ..., table.pack(select(2, ...))
  end
  if type(body) ~= "function" and not (type(body) == "table" and body.members) then
    fail("checkpoint takes a function or a module, not a %s", type(body))
  end
  check_available(is_reentrant)
  if not graph.enabled then
    return body(table.unpack(arguments, 1, arguments.n))
  end
  local kind = is_reentrant and "torch.checkpoint.reentrant" or "torch.checkpoint.hooked"
  return require(kind)(require("torch.checkpoint.call")(body, arguments))
end

return checkpoint

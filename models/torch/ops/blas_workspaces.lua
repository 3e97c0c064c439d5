-- The workspaces that PyTorch takes from its allocator for cuBLAS, and for cuBLASLt, which runs the
-- products that add a bias.
local backward = require("torch.backward")
local device = require("device")
local recorder = require("sim.recorder")
local release = require("release")
local state = require("sim.state")
local steps = require("sim.steps")
local tensor = require("torch.tensor")

local workspaces = {}

local KiB, MiB = 1 << 10, 1 << 20
local BLAS, BLAS_LT = 0, 1
local SCOPE = { name = "", sites = {} }
local kept = {}

local function bytes_of(library)
  if library == BLAS_LT then
    return MiB
  end
  local is_large = release.large_blas_workspace_on[device.gpu.capability // 10]
  return is_large and 32 * MiB or 2 * 4096 * KiB + 8 * 16 * KiB
end

local function allocate(library)
  local scope, node_name = tensor.enter(SCOPE)
  local workspace = tensor.scratch("cuBLAS", bytes_of(library))
  tensor.enter(scope, node_name)
  workspace.category = "workspace"
  return workspace
end

-- Each thread and stream has its own, which is never freed.
local function keep(library)
  local key = (recorder.placement() or 0) * 4 + (backward.running and 2 or 0) + library
  if not kept[key] then
    allocate(library).slot = 0
    state.set(kept, key, true)
  end
end

--- Takes what one product needs.
---@param uses_lt? boolean
function workspaces.take(uses_lt)
  if device.gpu.capability >= 100 and not release.runs_on_blackwell then
    steps.note("This GPU needs PyTorch 2.7 or later; --torch sets it.")
  end
  if not release.blas_workspaces or recorder.is_muted() then
    return
  elseif not release.keeps_blas_workspace then
    tensor.use(allocate(uses_lt and BLAS_LT or BLAS))
  elseif uses_lt and release.lt_workspace == "passing" then
    local passing = allocate(BLAS_LT)
    keep(BLAS)
    tensor.use(passing)
  else
    keep(BLAS)
    if uses_lt and release.lt_workspace == "kept" then
      keep(BLAS_LT)
    end
  end
end

return workspaces

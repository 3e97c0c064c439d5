-- The options that every scenario and recording takes, and the device that they describe.
local fail = require("fail")
local gpus = require("gpus")
local host = require("host")
local options = require("options")
local release = require("release")

local MiB = 1 << 20
local DEFAULT_GPU = "a100-40"

local device = {
  ---@type Gpu the one being simulated, once the options are read
  gpu = nil,
}

local function names_of(cards)
  local list = {}
  for i, gpu in ipairs(cards) do
    list[i] = gpu.name
  end
  return list
end

local function name_of(spelling)
  return (gpus.find(spelling) or {}).name
end

---@type Option[]
device.options = {
  {
    "gpu",
    "the GPU, " .. DEFAULT_GPU .. " by default",
    choices = names_of(gpus),
    respell = name_of,
  },
  {
    "gpu-by-capacity",
    "choose the GPU by the total capacity that PyTorch reports, as --like does",
    kind = "size",
  },
  { "capacity", "the GPU's total memory (default: that of --gpu)", kind = "size" },
  {
    "outside",
    "the GPU memory outside PyTorch's allocator: the CUDA context, NCCL and other processes",
    kind = "size",
  },
  { "torch", "the PyTorch version, from 1.6 on", default = "2.10", value = "VERSION" },
  { "alloc-conf", "the value of PYTORCH_CUDA_ALLOC_CONF", default = "", value = "SETTINGS" },
  { "memory-fraction", "as for set_per_process_memory_fraction", kind = "number", most = 1 },
  {
    "addresses",
    "whether the driver gives each new segment a lower or a higher address",
    choices = { "down", "up" },
    default = "down",
  },
  {
    "seed",
    "the seed for shuffling and for drawing lengths",
    default = 0,
    least = 0,
    most = (1 << 53) - 1,
  },
}

--- A recording has its requests already, so only a scenario takes these.
---@type Option[]
device.scenario_options = {
  {
    "transformers",
    "the transformers version; unless set, the one that was current with that PyTorch",
    value = "VERSION",
    yields = true,
  },
}

-- Of several cards with that capacity, the scenario's own is kept.
local function infer_gpu(values, notes)
  local candidates, taken = gpus.with_capacity(values.gpu_by_capacity / MiB)
  for _, gpu in ipairs(candidates) do
    taken = gpu.name == values.gpu and gpu or taken
  end
  values.gpu = taken and taken.name or values.gpu
  local size = host.size_text(values.gpu_by_capacity)
  local finding
  if not taken then
    finding = ("No GPU that oomsim knows has a capacity of %s"):format(size)
  elseif #candidates > 1 then
    local list = table.concat(names_of(candidates), ", ")
    finding = ("The GPU could be any of %s, which all have about %s"):format(list, size)
  else
    finding = ("Of the GPUs that oomsim knows, only the %s has about %s"):format(taken.name, size)
  end
  local note = "%s. Assumes the kernels of the %s; --gpu sets it."
  notes[#notes + 1] = note:format(finding, values.gpu or DEFAULT_GPU)
end

local function check_room(values)
  if values.outside >= values.capacity then
    local outside, capacity = host.size_text(values.outside), host.size_text(values.capacity)
    fail("--outside is %s, which leaves nothing of the capacity of %s", outside, capacity)
  end
end

--- Selects the release and the card. `device.set_ranks` completes what it returns.
---@param values table<string, any> the options
---@param chosen table<string, "scenario"|"user">
---@param notes string[] gets the assumptions made
---@param release_is_checked? boolean `oomsim record` has held the allocator to this very release
---@return table about what the host needs to start, and what the result says of it
function device.select(values, chosen, notes, release_is_checked)
  local transformers = options.for_the_library(values).transformers
  local torch_note, transformers_note = release.select(values.torch, transformers)
  if torch_note and not release_is_checked then
    notes[#notes + 1] = torch_note
  end
  notes[#notes + 1] = transformers_note
  if values.gpu_by_capacity and chosen.gpu ~= "user" then
    infer_gpu(values, notes)
  end
  device.gpu = gpus.find(values.gpu or DEFAULT_GPU)
  if chosen.gpu == "user" and chosen.capacity ~= "user" then
    values.capacity = nil
  end
  if not values.gpu and not values.capacity then
    notes[#notes + 1] = ("Assumes that the GPU is an %s; --gpu sets it."):format(DEFAULT_GPU)
  end
  values.gpu = values.gpu or not values.capacity and DEFAULT_GPU or nil
  values.capacity = values.capacity or device.gpu.capacity * MiB
  -- With --capacity and no --gpu, no particular card is meant, so nothing is assumed outside.
  local assumes_outside = values.gpu ~= nil and not values.outside
  values.outside = values.outside or values.gpu and gpus.outside(device.gpu, release) * MiB or 0
  check_room(values)
  return {
    gpu = values.gpu,
    torch = values.torch,
    capacity = values.capacity,
    outside = values.outside,
    assumes_outside = assumes_outside,
    alloc_conf = values.alloc_conf,
    memory_fraction = values.memory_fraction,
    addresses = values.addresses,
    options = values,
    notes = notes,
  }
end

--- Settles the default for the memory outside the allocator, to which several ranks add NCCL's.
--- It comes second because a scenario may count its ranks from the device's options.
---@param about table from `device.select`
---@param ranks integer
function device.set_ranks(about, ranks)
  if not about.assumes_outside then
    return
  end
  local mebibytes, source, spread = gpus.outside(device.gpu, release, ranks)
  local note = "Assumes %d MiB outside the allocator, for the CUDA context (%s); --outside sets it."
  about.notes[#about.notes + 1] = note:format(mebibytes, source)
  about.outside, about.options.outside = mebibytes * MiB, mebibytes * MiB
  about.least_outside, about.most_outside = spread.low * MiB, spread.high * MiB
  check_room(about)
end

--- The most threads that one multiprocessor holds. Some kernels size their scratch by it.
---@return integer
function device.threads_of_a_processor()
  local capability = device.gpu.capability
  local has_fewer = capability > 80 and capability < 90 or capability >= 120
  return capability == 75 and 1024 or has_fewer and 1536 or 2048
end

return device

-- The GPUs, from the smallest memory to the largest. Of two that are within 10 MiB, the commoner
-- comes first. Sizes are MiB.
--
-- The sources, as capacity / capability and multiprocessors. owner/name#N is a GitHub issue.
--   k80, t4, p100, v100-16, rtx3090, a100-40, a100-80
--                  tests/reference/run, which agrees with public messages to 0.01 GiB
--   gtx1080ti      ethereum-mining/ethminer#536
--   l4             bottlerocket-os/bottlerocket-kernel-kit, pull request 139
--   rtx3080        zai-org/CogVideo#34 / a listing
--   rtx3060        smy20011/dreambooth-gui#78 / a listing
--   rtx4090, l40s  Soul-AILab/SoulX-FlashTalk#5, stepfun-ai/Step-Video-T2V#8 / specs.md of
--                  winston-zhang-orz/gpu-specs, at 128 cores a multiprocessor
--   h100           vllm-project/vllm#27508 / NVIDIA_GPU_SM.md of lijun99/GPU-Resources
--   rtx5090        a banner / a listing
--   rtx4060, rtx4070, a4000, a10, a800, h100nvl
--                  a banner / data/nvidia/all.json of reox007/RightNow-GPU-Database
--   l40            a training report's "45,468 MiB", inferred to be PyTorch's / that database
--   h800           inferred to be the H100's, as nvidia-smi shows 81559 MiB for both / the same
--   all others     a listing
-- A listing is the output of torch.cuda.get_device_properties, and a banner is the line in which
-- Ultralytics prints the same total. Both are quoted in public repositories whose addresses aren't
-- known. A code search for the figure, such as "total_memory=143156MB", finds them.
local outside = require("gpus.outside")

---@class Gpu
---@field name string
---@field capacity integer the total that PyTorch reports
---@field capability integer the compute capability, as in 86 for 8.6
---@field processors integer multiprocessors
---@field gigabytes integer as sold

local function card(name, gigabytes, capacity, capability, processors)
  return {
    name = name,
    gigabytes = gigabytes,
    capacity = capacity,
    capability = capability,
    processors = processors,
  }
end

---@type Gpu[]
local gpus = {
  card("rtx4060", 8, 7807, 89, 24),
  card("rtx3080", 10, 10015, 86, 68),
  card("rtx2080ti", 11, 11019, 75, 68),
  card("gtx1080ti", 11, 11172, 61, 28),
  card("k80", 12, 11441, 37, 13),
  card("rtx4070", 12, 12002, 89, 46),
  card("rtx3060", 12, 12032, 86, 28),
  card("t4", 16, 15109, 75, 40),
  card("rtx4080", 16, 16049, 89, 76),
  card("a4000", 16, 16117, 86, 48),
  card("v100-16", 16, 16160, 70, 80),
  card("p100", 16, 16280, 60, 56),
  card("l4", 24, 22491, 89, 58),
  card("a10", 24, 22513, 86, 72),
  card("a10g", 24, 22587, 86, 80),
  card("rtx4090", 24, 24084, 89, 128),
  card("a5000", 24, 24138, 86, 64),
  card("rtx3090", 24, 24259, 86, 82),
  card("rtx5090", 32, 32102, 120, 170),
  card("v100-32", 32, 32510, 70, 80),
  card("a100-40", 40, 40536, 80, 108),
  card("a40", 48, 45416, 86, 84),
  card("l40", 48, 45468, 89, 142),
  card("l40s", 48, 45486, 89, 142),
  card("rtx6000ada", 48, 48622, 89, 142),
  card("a6000", 48, 48676, 86, 84),
  card("h100", 80, 81009, 90, 132),
  card("h800", 80, 81009, 90, 132),
  card("h100pcie", 80, 81008, 90, 114),
  card("a100-80", 80, 81050, 80, 108),
  card("a800", 80, 81051, 80, 108),
  card("h100nvl", 94, 95320, 90, 132),
  card("rtxpro6000", 96, 97250, 120, 188),
  card("h20", 96, 97285, 90, 78),
  card("h200", 141, 143156, 90, 132),
  card("b200", 180, 182631, 100, 148),
}

local IGNORED_WORDS = [[nvidia tesla geforce [rg]tx sxm%d?%f[%D] sxm hbm%de? gi?b generation
  blackwell server workstation max%-q edition]]

-- Reduces a spelling to its model and size: "NVIDIA A100-SXM4-80GB" becomes "a10080". "PCIe" is
-- kept for an H100, whose PCIe form is another card.
local function normalized(spelling)
  local text = spelling:lower()
  for word in IGNORED_WORDS:gmatch("%S+") do
    text = text:gsub(word, "")
  end
  text = text:gsub("%W", ""):gsub("(%d%d%d)g$", "%1")
  return text:find("^h") and text or (text:gsub("pcie", ""))
end

--- Takes a card's name, or another common spelling such as "A100-80GB" or "RTX 4090". Without
--- its size, a name means the smaller card.
---@param spelling? string
---@return Gpu?
function gpus.find(spelling)
  for _, gpu in ipairs(gpus) do
    if gpu.name == spelling then
      return gpu
    end
  end
  local wanted = spelling and normalized(spelling)
  for _, gpu in ipairs(wanted and gpus or {}) do
    local family = normalized(gpu.name:match("^[^-]*"))
    if wanted == family or wanted == family .. gpu.gigabytes then
      return gpu
    end
  end
end

-- The driver and ECC keep back a part that varies, by up to this share of a card.
local CAPACITY_TOLERANCE = 0.02
-- An OOM message gives the capacity to 0.01 GiB.
local MESSAGE_STEP = 10.24

-- Under Windows a desktop card reports all the memory that it is sold with.
local function distance_from(gpu, mebibytes)
  local is_desktop = gpu.name:find("^[rg]tx") or gpu.name:find("^a%d000")
  local from_whole = math.abs(gpu.gigabytes * 1024 - mebibytes)
  local is_whole = is_desktop and from_whole <= 2 * MESSAGE_STEP
  return is_whole and 0 or math.abs(gpu.capacity - mebibytes)
end

--- The cards that may report this capacity.
---@param mebibytes number
---@return Gpu[] candidates
---@return Gpu? nearest
function gpus.with_capacity(mebibytes)
  local candidates, nearest, least = {}, nil, math.huge
  for _, gpu in ipairs(gpus) do
    local distance = distance_from(gpu, mebibytes)
    if distance <= CAPACITY_TOLERANCE * gpu.capacity then
      candidates[#candidates + 1] = gpu
      if distance < least - MESSAGE_STEP then
        nearest, least = gpu, distance
      end
    end
  end
  return candidates, nearest
end

--- The memory that a process takes outside the allocator, when the user doesn't say.
---@param gpu Gpu
---@param release { loads_kernels_lazily: boolean }
---@param ranks? integer
---@return integer mebibytes
---@return string source
---@return Spread spread
function gpus.outside(gpu, release, ranks)
  local spread = outside.estimate(gpu, release.loads_kernels_lazily, ranks or 1)
  local nccl = (ranks or 1) > 1 and "with NCCL; " or ""
  local source = ("%smost public OOM messages show %d to %d"):format(nccl, spread.low, spread.high)
  return spread.median, source, spread
end

return gpus

-- The GPUs, from the smallest memory to the largest. Sizes are MiB.

---@class Gpu
---@field name string
---@field capacity integer the total that PyTorch reports
---@field capability integer the compute capability, as in 86 for 8.6
---@field processors integer multiprocessors

---@type Gpu[]
local gpus = {
  { name = "k80", capacity = 11441, capability = 37, processors = 13 },
  { name = "t4", capacity = 15109, capability = 75, processors = 40 },
  { name = "v100-16", capacity = 16160, capability = 70, processors = 80 },
  { name = "p100", capacity = 16280, capability = 60, processors = 56 },
  { name = "rtx3090", capacity = 24259, capability = 86, processors = 82 },
  { name = "a100-40", capacity = 40536, capability = 80, processors = 108 },
  { name = "a100-80", capacity = 81050, capability = 80, processors = 108 },
}

--- The memory that a process takes outside the allocator, when the user doesn't say.
---@return integer mebibytes
---@return string source
function gpus.outside()
  return 500, "a typical CUDA context"
end

return gpus

local sim = require("sim")

return {
  about = "Allocated, reserved and nvidia-smi are three different figures.",
  defaults = { capacity = "8GiB", outside = "500MiB" },
  assumptions = { "The CUDA context is taken to be 500 MiB; it varies with the GPU and driver." },
  run = function()
    sim.alloc("1GiB", { name = "weights", category = "parameters" })
    sim.free(sim.alloc("3GiB", { name = "batch1", category = "activations" }))
    sim.free(sim.alloc("2GiB", { name = "batch2", category = "activations" }))
    sim.empty_cache()
  end,

  lesson = {
    [[Allocated memory is what live tensors take. Reserved memory is all that PyTorch holds on the
    GPU. Watch the two totals under the bars as tensors are allocated and freed.]],
    { show = "narration" },
    [[Freeing a tensor lowers allocated memory but not reserved memory, because its block is cached
    for the next tensor. nvidia-smi can't see inside segments. It shows reserved memory plus what
    lies outside the allocator, here an assumed {outside} for the CUDA context. So it stays at
    {device_memory} from event 2 to event 5, however little is allocated.]],
    [[empty_cache() gives free segments back to the driver. That helps other processes on the GPU.
    It doesn't help this one, since the allocator does the same by itself before it raises an
    OOM.]],
  },

  expectations = {
    {
      "The second batch reuses the first one's segment",
      measure = "peak_reserved",
      equals = "4GiB",
    },
    { "nvidia-smi adds the context", measure = "device_memory", equals = "4596MiB" },
    {
      "After empty_cache only the weights' segment is reserved",
      measure = function(result)
        return result.ranks[1].reserved
      end,
      equals = "1GiB",
    },
  },
}

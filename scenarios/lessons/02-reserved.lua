local sim = require("sim")

return {
  about = "Allocated, reserved and nvidia-smi are three different figures.",
  defaults = { capacity = "8GiB", outside = "500MiB" },
  assumptions = { "The CUDA context is taken to be 500 MiB; it varies with the card and driver." },
  run = function()
    sim.alloc("1GiB", { name = "weights", category = "parameters" })
    sim.free(sim.alloc("3GiB", { name = "batch1", category = "activations" }))
    sim.free(sim.alloc("2GiB", { name = "batch2", category = "activations" }))
    sim.empty_cache()
  end,

  lesson = {
    [[Allocated is what live tensors take. Reserved is what PyTorch holds of the device. Watch the
    two totals under the map as tensors come and go.]],
    { show = "narration" },
    [[A free lowers allocated and leaves reserved alone: the block is cached for the next request.
    nvidia-smi can't see inside segments. It shows reserved plus what lies outside the allocator,
    here an assumed {outside} for the CUDA context. So it stays at {device_memory} from event 2 to
    event 5, however little is alive.]],
    [[empty_cache gives free segments back. That helps other processes on the card, but gains this
    one nothing here: the allocator does the same by itself before it reports an OOM.]],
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

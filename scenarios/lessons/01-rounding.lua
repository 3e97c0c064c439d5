local sim = require("sim")

return {
  about = "PyTorch rounds each allocation up, and serves it from one of two pools.",
  defaults = { capacity = "1GiB" },
  run = function()
    sim.alloc(4, "a")
    sim.alloc(1000, "b")
    sim.alloc(sim.MiB, "c")
    sim.alloc(sim.MiB + 1, "d")
    sim.alloc("21MiB", "e")
  end,

  lesson = {
    [[cudaMalloc is slow, so PyTorch asks it for large pieces of memory, called segments, and cuts
    them into blocks, one for each tensor. Each bar below is one segment: # is a block in use, and
    . is a free one.]],
    { show = "narration" },
    [[Even a scalar takes 512 bytes. Up to 1 MiB a request goes to the small pool, so that small
    tensors stay out of the way of large ones. One byte more, and d goes to the large pool, whose
    segments are larger. With these five tensors, {peak_allocated} is allocated and
    {peak_reserved} is reserved.]],
    "Try it: make c one byte larger, or add --alloc-conf roundup_power2_divisions:4.",
  },

  expectations = {
    { "Three segments: 2, 20 and 22 MiB", measure = "peak_reserved", equals = "44MiB" },
    {
      "Blocks are multiples of 512 bytes, and e gets its whole segment",
      measure = "peak_allocated",
      equals = 512 + 1024 + sim.MiB + (sim.MiB + 512) + 22 * sim.MiB,
    },
  },
}

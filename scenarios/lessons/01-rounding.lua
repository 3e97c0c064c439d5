local sim = require("sim")

return {
  about = "A request is rounded up, and goes to one of two pools.",
  defaults = { capacity = "1GiB" },
  run = function()
    sim.alloc(4, "a")
    sim.alloc(1000, "b")
    sim.alloc(sim.MiB, "c")
    sim.alloc(sim.MiB + 1, "d")
    sim.alloc("21MiB", "e")
  end,

  lesson = {
    [[Asking the device for memory is slow, so PyTorch asks for whole segments and cuts them into
    blocks itself. Each bar below is one segment: # is a block in use, and . is a free one.]],
    { show = "narration" },
    [[Even a scalar takes 512 bytes. Up to 1 MiB a request goes to the small pool, so that small
    tensors stay out of the way of large ones. One byte more, and d goes to the large pool, whose
    segments are larger. Five tensors make {peak_allocated} allocated, and
    {peak_reserved} reserved.]],
    "Try it: make c one byte larger, or add --alloc-conf roundup_power2_divisions:4.",
  },

  expectations = {
    { "Three segments: 2, 20 and 22 MiB", measure = "peak_reserved", equals = "44MiB" },
    {
      "Blocks are multiples of 512 bytes, and e keeps its last MiB",
      measure = "peak_allocated",
      equals = 512 + 1024 + sim.MiB + (sim.MiB + 512) + 22 * sim.MiB,
    },
  },
}

local sim = require("sim")

local MAX_SPLIT, EXPANDABLE = "max_split_size_mb:128", "expandable_segments:True"

return {
  about = "max_split_size_mb protects only large blocks; expandable segments can release any page.",
  options = { { "pieces", "how many tensors the 400 MiB of scratch comes in", default = 1 } },
  defaults = { capacity = "800MiB" },
  run = function(options)
    local scratch = {}
    for i = 1, options.pieces do
      scratch[i] = sim.alloc(400 * sim.MiB / options.pieces, "scratch")
    end
    sim.free(table.unpack(scratch))
    for _ = 1, options.pieces do
      sim.alloc("60MiB", "kept")
    end
    sim.alloc("500MiB", "large")
  end,

  lesson = {
    "As in lesson 5, a long-lived tensor is placed in a large free block.",
    { show = "map" },
    "max_split_size_mb forbids splitting a block above its limit for a smaller request:",
    { show = "narration", events = "3-4", options = { alloc_conf = MAX_SPLIT } },
    [[The large segment stays whole, and so it can go back to the driver. But suppose that the
    scratch memory is four tensors, each under the limit:]],
    { show = "map", options = { alloc_conf = MAX_SPLIT, pieces = 4 } },
    [[Now {stranded} is free but unusable just the same. The right limit depends on the sizes of the
    job's tensors. An expandable segment needs no limit: it is one long range of addresses, into
    which pages are mapped as they are needed.]],
    { show = "narration", events = "12-13", options = { alloc_conf = EXPANDABLE, pieces = 4 } },
    [[The free space is in one piece and can grow, so {peak_reserved} of reserved memory is enough
    for {peak_allocated} of tensors.]],
  },

  expectations = {
    { "By default it fails", measure = "cause", equals = "fragmentation" },
    {
      "The limit helps with one large block",
      options = { alloc_conf = MAX_SPLIT },
      measure = "fits",
    },
    {
      "It doesn't help with four smaller ones",
      options = { alloc_conf = MAX_SPLIT, pieces = 4 },
      measure = "cause",
      equals = "fragmentation",
    },
    {
      "Expandable segments help with both",
      options = { alloc_conf = EXPANDABLE },
      measure = function(result, simulate)
        return not result.oom and not simulate({ pieces = 4 }).oom
      end,
      equals = true,
    },
  },
}

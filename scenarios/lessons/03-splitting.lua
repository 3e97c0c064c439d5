local sim = require("sim")

return {
  about = "Blocks split to fit a request, and merge only with their neighbours.",
  options = {
    { "second", "the tensor that is freed after a", choices = { "b", "c" }, default = "c" },
  },
  defaults = { capacity = "1GiB" },
  run = function(options)
    local tensors = { a = sim.alloc("6MiB", "a"), b = sim.alloc("6MiB", "b") }
    tensors.c = sim.alloc("6MiB", "c")
    sim.free(tensors.a, tensors[options.second])
    sim.alloc("12MiB", "d")
  end,

  lesson = {
    "Three tensors share a segment. Two of them are freed, and then one twice their size comes.",
    { show = "narration" },
    [[The first segment has {stranded} free, which is more than d needs, but b stands in the middle.
    The allocator never moves a tensor, so d gets a new segment. That is fragmentation. Now free b
    in place of c:]],
    { show = "narration", events = "5-6", options = { second = "b" } },
    [[The same bytes are alive, but now the two holes touch and merge. Reserved is {peak_reserved}
    and not {peak_reserved@1}.]],
  },

  expectations = {
    { "Holes that lie apart can't serve d", measure = "peak_reserved", equals = "32MiB" },
    { "Merged, they can", options = { second = "b" }, measure = "peak_reserved", equals = "20MiB" },
  },
}

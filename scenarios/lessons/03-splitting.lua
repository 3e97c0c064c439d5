local sim = require("sim")

return {
  about = "Free blocks are split to fit a tensor, and merge only with their neighbours.",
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
    "Three tensors share a segment. Two are freed, and then one of twice their size is allocated.",
    { show = "narration" },
    [[The first segment has {stranded} free, which is more than d needs, but b lies in the middle.
    The allocator never moves a tensor, so d gets a new segment. That is fragmentation. Now free b
    in place of c:]],
    { show = "narration", events = "5-6", options = { second = "b" } },
    [[As much is allocated as before, but now the two free blocks touch and merge. So
    {peak_reserved} is reserved, and not {peak_reserved@1}.]],
  },

  expectations = {
    { "Free blocks that lie apart can't hold d", measure = "peak_reserved", equals = "32MiB" },
    {
      "Once merged, they can",
      options = { second = "b" },
      measure = "peak_reserved",
      equals = "20MiB",
    },
  },
}

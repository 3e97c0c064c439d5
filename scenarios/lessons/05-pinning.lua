local sim = require("sim")

return {
  about = "A small, long-lived tensor keeps a large segment from being released.",
  options = { { "early", "make the small tensor before the large one", default = false } },
  defaults = { capacity = "800MiB" },
  run = function(options)
    if options.early then
      sim.alloc("2MiB", "metric")
    end
    sim.free(sim.alloc("400MiB", "logits"))
    if not options.early then
      sim.alloc("2MiB", "metric")
    end
    sim.alloc("500MiB", "longer")
  end,

  lesson = {
    [[A large tensor is freed. Then the job makes a small one that it keeps, such as a running
    metric, and a longer batch arrives.]],
    { show = "narration" },
    [[Only {allocated} of {usable} is allocated, and still the allocation fails. The metric went
    into the only free block, and a segment can go back to the driver only when all of it is free.
    The metric is said to pin its segment, which has nothing to do with pinned CPU memory. The
    other {stranded} is stranded: it is reserved, but too small for the new tensor. If the metric is
    made first, it gets a small segment of its own:]],
    { show = "narration", events = "4", options = { early = true } },
    "So allocate long-lived tensors before large temporary ones.",
  },

  expectations = {
    { "Made late, the small tensor causes an OOM", measure = "cause", equals = "fragmentation" },
    { "Nothing else is allocated at that OOM", measure = "allocated", equals = "2MiB" },
    { "Made early, it does no harm", options = { early = true }, measure = "fits" },
  },
}

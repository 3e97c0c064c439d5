local sim = require("sim")

return {
  about = "A small tensor that lives on pins a large segment.",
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
    [[Only {allocated} of {usable} is allocated, and still the request fails. The metric took the
    best fit there was, and a segment can go back to the device only when all of it is free. So it
    strands {stranded}. Made first, it gets a segment that suits it:]],
    { show = "narration", events = "4", options = { early = true } },
    "Make what lives long before what is large and brief.",
  },

  expectations = {
    { "Made late, the small tensor causes an OOM", measure = "cause", equals = "fragmentation" },
    { "It is all that is allocated then", measure = "allocated", equals = "2MiB" },
    { "Made early, it does no harm", options = { early = true }, measure = "fits" },
  },
}

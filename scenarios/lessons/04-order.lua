local sim = require("sim")

local function one_large()
  sim.free(sim.alloc("32MiB", "large"))
end

local function two_small()
  sim.free(sim.alloc("16MiB", "x"), sim.alloc("16MiB", "y"))
end

return {
  about = "The same tensors in another order reserve twice as much.",
  options = { { "first", "what comes first", choices = { "large", "small" }, default = "large" } },
  defaults = { capacity = "1GiB" },
  run = function(options)
    local first, second = one_large, two_small
    if options.first == "small" then
      first, second = second, first
    end
    first()
    second()
  end,

  lesson = {
    "One large tensor is allocated and freed, and then two tensors of half its size.",
    { show = "narration", events = "1-4" },
    "All three use the same segment. Now the small ones come first:",
    { show = "narration", events = "4-5", options = { first = "small" } },
    [[A segment can be split, but two segments never merge. Allocated memory peaks at
    {peak_allocated} both times, but reserved memory has gone from {peak_reserved@1} to
    {peak_reserved}. On a GPU that is too small for that, the allocator gives the free segments back
    and tries again:]],
    { show = "narration", events = "5", options = { first = "small", capacity = "48MiB" } },
    [[The job fits, but on a real GPU such a retry waits for all queued kernels. This is why it pays
    to run the longest batch first.]],
  },

  expectations = {
    {
      "With the large tensor first, one segment is enough",
      measure = "peak_reserved",
      equals = "32MiB",
    },
    {
      "With the small ones first, it takes three",
      options = { first = "small" },
      measure = "peak_reserved",
      equals = "64MiB",
    },
    {
      "On a small GPU that costs a retry",
      options = { first = "small", capacity = "48MiB" },
      measure = "retries",
      equals = 1,
    },
  },
}

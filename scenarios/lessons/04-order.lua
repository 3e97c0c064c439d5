local sim = require("sim")

local function one_large()
  sim.free(sim.alloc("32MiB", "large"))
end

local function two_small()
  sim.free(sim.alloc("16MiB", "x"), sim.alloc("16MiB", "y"))
end

return {
  about = "The same requests in another order reserve twice as much.",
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
    "One large tensor lives and dies, and then two of half its size.",
    { show = "narration", events = "1-4" },
    "One segment serves for all. Now the other way round:",
    { show = "narration", events = "4-5", options = { first = "small" } },
    [[A segment can be split, but two segments never merge. The peak allocated is {peak_allocated}
    both times, and reserved has gone from {peak_reserved@1} to {peak_reserved}. On a device that
    is too small for that, the allocator gives the free segments back and tries again:]],
    { show = "narration", events = "5", options = { first = "small", capacity = "48MiB" } },
    [[It survives, but on a real GPU a retry waits for all queued work. This is why it pays to run
    the longest batch first.]],
  },

  expectations = {
    { "Large first needs one segment", measure = "peak_reserved", equals = "32MiB" },
    {
      "Small first needs three",
      options = { first = "small" },
      measure = "peak_reserved",
      equals = "64MiB",
    },
    {
      "On a small device it costs a retry",
      options = { first = "small", capacity = "48MiB" },
      measure = "retries",
      equals = 1,
    },
  },
}

-- The job of the reference trace gpt2-delayed-oom, in which PyTorch 2.10 fails in step 26.
local LENGTHS = "580,482,537,301,514,567,322,429,497,914,535,251,470,861,610,473,499,246,439,280,"
  .. "638,419,374,724,440,1012,516,354,302,397,520,518,669,352,483,1024,503,306,356,820"
local EXPANDABLE = { alloc_conf = "expandable_segments:True" }

return {
  about = "Batches of varying length cause an OOM after many good steps.",
  extends = "train",
  defaults = {
    model = "gpt2",
    attention = "eager",
    precision = "fp16",
    batch = 8,
    seq = LENGTHS,
    mask = true,
    steps = 40,
    world = 2,
    gpu = "rtx3090",
    outside = "2500MiB",
  },

  lesson = {
    [[GPT-2 trains on batches that are padded to their longest text, so each step allocates
    tensors of other sizes. One that fits no cached block gets a new segment of just its size.]],
    { show = "timeline" },
    [[Step {step} has the longest batch so far. Its tensors don't fill the old segments exactly, so
    each leaves a free remainder in a segment that now can't be released:]],
    { show = "map" },
    [[The step needs {demand} of the {usable} that PyTorch can use, so it would fit in unfragmented
    memory. But {stranded} lies in such remainders. The largest has {largest_hole}, and the new
    tensor needs {tried}. With expandable segments there is one segment that grows, so the
    remainders lie side by side and merge:]],
    { options = EXPANDABLE },
    [[A short trial run can't rule such an OOM out. Simulate the whole run, with the real
    lengths.]],
  },

  expectations = {
    { "It fails in the step in which PyTorch does", measure = "step", equals = 26 },
    {
      "That batch fits in unfragmented memory",
      measure = function(result)
        return result.oom.fits_fresh
      end,
      equals = true,
    },
    { "With expandable segments the whole run fits", options = EXPANDABLE, measure = "fits" },
  },
}

-- The job of the reference trace gpt2-delayed-oom, in which PyTorch 2.10 fails in step 26.
local LENGTHS = "580,482,537,301,514,567,322,429,497,914,535,251,470,861,610,473,499,246,439,280,"
  .. "638,419,374,724,440,1012,516,354,302,397,520,518,669,352,483,1024,503,306,356,820"
local EXPANDABLE = { alloc_conf = "expandable_segments:True" }

return {
  about = "Batches of varying length bring an OOM after many good steps.",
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
    [[GPT-2 trains on batches that are padded to their longest text, so each step asks for other
    sizes. What no cached block serves gets a new segment, cut to that one batch.]],
    { show = "timeline" },
    [[Step {step} brings the longest batch so far. Its tensors don't fit the old blocks exactly, so
    each leaves a remainder in a segment that it pins:]],
    { show = "map" },
    [[The step needs {demand} of the {usable} usable, so it would run on a fresh allocator. But
    {stranded} is stranded, the largest hole has {largest_hole}, and the request is for {tried}.
    With one segment that grows, the remainders lie side by side and merge:]],
    { options = EXPANDABLE },
    [[A short trial run can't rule such an OOM out. Simulate the whole run, with the real
    lengths.]],
  },

  expectations = {
    { "It fails in the step in which PyTorch does", measure = "step", equals = 26 },
    {
      "That batch fits a fresh allocator",
      measure = function(result)
        return result.oom.fits_fresh
      end,
      equals = true,
    },
    { "Expandable segments survive the run", options = EXPANDABLE, measure = "fits" },
  },
}

local function at_peak(result)
  return result.ranks[1].peak.categories
end

-- What DDP adds to the peak, as a share of the parameters' size.
local function added_share(result, simulate)
  local alone = simulate({ world = 1 })
  return (result.ranks[1].peak_allocated - alone.ranks[1].peak_allocated)
    / at_peak(alone).parameters
end

return {
  about = "DDP keeps a second copy of the gradients.",
  extends = "train",
  defaults = { model = "gpt2", batch = 1, seq = 16, world = 2, gpu = "a100-40", outside = "1GiB" },

  lesson = {
    [[A job that fits one GPU can fail on two. DDP sends gradients to the other ranks in flat
    buckets, which it allocates once and keeps. The batch here is tiny, so that the peak comes in
    the optimizer's step, when all gradients are alive.]],
    { compare = { { world = 1 }, { world = 2 }, { bucket_view = true } } },
    [[The buckets take {ddp_buckets@2}, as much as the parameters, and each gradient is copied into
    its bucket and back. That raises the peak by {peak_allocated@2 - peak_allocated@1}, on every
    rank and however many ranks there are.]],
    [[With gradient_as_bucket_view=True the gradients are views of the buckets. The second copy is
    gone from the peak, which falls to {peak_allocated@3}.]],
  },

  expectations = {
    { "DDP adds the size of the parameters", measure = added_share, about = 1, within = 0.02 },
    {
      "gradient_as_bucket_view takes that away",
      options = { bucket_view = true },
      measure = added_share,
      at_most = 0.02,
    },
  },
}

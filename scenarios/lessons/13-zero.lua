local function at_peak(category)
  return function(result)
    return result.ranks[1].peak.categories[category]
  end
end

local function share_of_stage_0(category)
  return function(result, simulate)
    return at_peak(category)(result) / at_peak(category)(simulate({ zero = 0 }))
  end
end

return {
  about = "Each of ZeRO's stages shards one more thing, and none shards the activations.",
  extends = "train",
  defaults = {
    model = "gpt2-xl",
    batch = 1,
    seq = 128,
    precision = "bf16",
    optimizer = "adamw-fused",
    zero = 0,
    world = 8,
    gpu = "a100-80",
    outside = "1GiB",
  },

  lesson = {
    [[With Adam in mixed precision, a parameter costs 16 bytes: 2 for itself, 2 for its gradient,
    and 12 for its fp32 master copy and Adam's two moments. Without ZeRO, each of 8 GPUs keeps all
    of that.]],
    { compare = { { zero = 0 }, { zero = 1 }, { zero = 2 }, { zero = 3 } } },
    [[Stage 1 gives each GPU an eighth of the optimizer's state, {optimizer_state@2} in place of
    {optimizer_state@1}. That is the largest gain. Stage 2 also drops each gradient that belongs to
    another GPU as soon as it is reduced.]],
    [[Stage 3 shards the parameters too, and gathers each module's when it runs. It keeps up to
    stage3_max_live_parameters of them gathered, a billion by default, so it gains little on a model
    of this size. To save more, lower that and stage3_max_reuse_distance.]],
    [[No stage touches the activations. With a real batch they are most of the peak, and
    checkpointing does more than any stage:]],
    {
      compare = {
        { zero = 1, batch = 64 },
        { zero = 3, batch = 64 },
        { zero = 1, batch = 64, checkpointing = true },
      },
    },
    [[If the optimizer's state still doesn't fit, --offload moves it to the CPU, and the result says
    how much RAM that takes.]],
  },

  expectations = {
    {
      "Stage 1 keeps an eighth of the optimizer's state",
      options = { zero = 1 },
      measure = share_of_stage_0("optimizer_state"),
      about = 0.125,
      within = 0.03,
    },
    {
      "Stage 3 leaves the activations as they are",
      options = { zero = 3, batch = 64 },
      measure = share_of_stage_0("activations"),
      about = 1,
      within = 0.02,
    },
  },
}

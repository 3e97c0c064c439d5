return {
  about = "Optimizer state is allocated late, so the second step can fail where the first fitted.",
  extends = "train",
  defaults = {
    model = "gpt2",
    batch = 4,
    seq = 512,
    optimizer = "adamw-fused",
    steps = 5,
    capacity = "4GiB",
    outside = 0,
  },

  lesson = {
    [[AdamW keeps two tensors for each parameter, and makes them in its first step(). By then the
    activations are gone, so step 1 never holds both.]],
    { options = { steps = 1 } },
    "That looks safe. But the second forward pass comes on top of that state (o in the chart):",
    { show = "timeline" },
    [[The state takes {optimizer_state}, twice the parameters' {parameters}, and step {step} needs
    {demand}, while PyTorch can use {usable}.]],
    [[In fp16 the OOM can come later still. GradScaler skips step() while gradients overflow, which
    they often do at first. With three skipped steps:]],
    { options = { precision = "fp16", skipped_steps = 3 } },
    "To know that a job fits, run it for one more step after the optimizer has first stepped.",
  },

  expectations = {
    { "One step fits", options = { steps = 1 }, measure = "fits" },
    { "The second doesn't", measure = "step", equals = 2 },
    { "The optimizer's state is the cause", measure = "cause", equals = "late_optimizer_state" },
    {
      "Three skipped steps delay the OOM by three",
      options = { precision = "fp16", skipped_steps = 3 },
      measure = "step",
      equals = 5,
    },
  },
}

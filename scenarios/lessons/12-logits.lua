local function peak_of(result)
  return result.ranks[1].peak_allocated
end

return {
  about = "With a large vocabulary, the logits are the largest tensors of a job.",
  extends = "trainer",
  defaults = {
    model_name_or_path = "Qwen/Qwen2.5-0.5B",
    dtype = "bfloat16",
    bf16 = true,
    use_peft = true,
    gradient_checkpointing = true,
    per_device_train_batch_size = 1,
    seq = 8192,
    max_steps = 2,
    gpu = "rtx4090",
    outside = "1GiB",
  },

  lesson = {
    [[Here is a small model, with LoRA and checkpointing. Its weights and activations are small, and
    yet one example of 8,192 tokens takes most of an RTX 4090:]],
    { show = "summary" },
    [[The weights take only {parameters}. But lm_head gives each token a score for each of the
    151,936 entries of the vocabulary. The loss casts these logits to fp32 and saves their
    log-softmax, and the backward pass makes two more tensors of that size. With two examples the
    job fails:]],
    { options = { per_device_train_batch_size = 2 } },
    [[The {tried} that it failed to allocate is one such tensor. Checkpointing, LoRA and 4-bit
    weights don't make it smaller. A fused loss never holds all the logits at once: Liger's goes
    through the tokens in chunks, and cut cross-entropy computes them inside its kernels.]],
    { compare = { {}, { use_liger_kernel = true }, { cut_cross_entropy = true } } },
    [[Liger's kernels lower the peak by {peak_allocated@3 - peak_allocated@4}, and the model learns
    the same. So when a failed allocation is tokens x vocabulary x 2 or 4 bytes, change the loss
    before you shorten the examples.]],
  },

  expectations = {
    {
      "The failed allocation is the logits in fp32",
      options = { per_device_train_batch_size = 2 },
      measure = "tried",
      equals = 2 * 8192 * 151936 * 4,
    },
    {
      "A fused loss saves more than two fp32 copies of the logits",
      measure = function(result, simulate)
        return peak_of(result) - peak_of(simulate({ use_liger_kernel = true }))
      end,
      at_least = 2 * 8192 * 151936 * 4,
    },
  },
}

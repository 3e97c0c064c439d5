local function bytes_of(category, result)
  return result.ranks[1].peak.categories[category]
end

return {
  about = "QLoRA shrinks the linear layers' weights, and nothing else.",
  extends = "trainer",
  defaults = {
    model_name_or_path = "meta-llama/Llama-3.1-8B",
    dtype = "bfloat16",
    bf16 = true,
    use_peft = true,
    load_in_4bit = true,
    use_bnb_nested_quant = true,
    gradient_checkpointing = true,
    per_device_train_batch_size = 1,
    seq = 2048,
    max_steps = 2,
    gpu = "a100-40",
    outside = "1GiB",
  },

  lesson = {
    [[LoRA does away with most gradients and optimizer state, which leaves the frozen weights. QLoRA
    stores those in 4 bits. Here is an 8B model in both ways:]],
    { compare = { { load_in_4bit = false }, {} } },
    [[The weights go from {parameters@1} to {parameters@2}. That is more than a quarter, because the
    embeddings and lm_head stay in bf16. The activations are the same, since each layer dequantizes
    its weight for a moment and computes as before.]],
    [[Many scripts also call peft's prepare_model_for_kbit_training. It casts all that isn't
    quantized to fp32, which makes the hidden states fp32 too:]],
    { compare = { {}, { prepare_model_for_kbit_training = true } } },
    [[That costs {peak_allocated@4 - peak_allocated@3}. And since only the weights have shrunk, long
    examples soon outweigh them. This is the job at 8,192 tokens, on a GPU with 16 GB:]],
    { options = { seq = 8192, gpu = "a4000" } },
    "The {tried} that it failed to allocate is for the logits. Lesson 12 shows how to avoid them.",
  },

  expectations = {
    {
      "Quantizing leaves the activations as they are",
      measure = function(result, simulate)
        local plain = simulate({ load_in_4bit = false })
        return bytes_of("activations", result) / bytes_of("activations", plain)
      end,
      about = 1,
      within = 0.01,
    },
    {
      "prepare_model_for_kbit_training doubles the embeddings and lm_head",
      measure = function(result, simulate)
        local prepared = simulate({ prepare_model_for_kbit_training = true })
        return bytes_of("parameters", prepared) - bytes_of("parameters", result)
      end,
      about = 2 * 128256 * 4096 * 2,
      within = 0.01,
    },
    {
      "At 8,192 tokens the fp32 logits don't fit",
      options = { seq = 8192, gpu = "a4000" },
      measure = "tried",
      equals = 8192 * 128256 * 4,
    },
  },
}

-- The models that --model knows by name: a model_type, what differs from its defaults, and the
-- names on the Hugging Face Hub that have this config.
return {
  { "gpt2", "gpt2", {}, hub = { "openai-community/gpt2" } },
  {
    "gpt2-medium",
    "gpt2",
    { n_embd = 1024, n_layer = 24, n_head = 16 },
    hub = { "openai-community/gpt2-medium" },
  },
  {
    "gpt2-large",
    "gpt2",
    { n_embd = 1280, n_layer = 36, n_head = 20 },
    hub = { "openai-community/gpt2-large" },
  },
  {
    "gpt2-xl",
    "gpt2",
    { n_embd = 1600, n_layer = 48, n_head = 25 },
    hub = { "openai-community/gpt2-xl" },
  },
  { "distilgpt2", "gpt2", { n_layer = 6 }, hub = { "distilbert/distilgpt2" } },
}

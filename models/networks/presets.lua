-- The models that --model knows by name: an architecture, and what differs from its defaults.
return {
  { "gpt2", "gpt2", {} },
  { "gpt2-medium", "gpt2", { n_embd = 1024, n_layer = 24, n_head = 16 } },
  { "gpt2-large", "gpt2", { n_embd = 1280, n_layer = 36, n_head = 20 } },
  { "gpt2-xl", "gpt2", { n_embd = 1600, n_layer = 48, n_head = 25 } },
}

-- The models that --model knows by name: a model_type, what differs from its defaults, and the
-- names on the Hugging Face Hub that have this config.

local function gated_t5(width, inner, layers, heads)
  return {
    d_model = width,
    d_ff = inner,
    num_layers = layers,
    num_heads = heads,
    feed_forward_proj = "gated-gelu",
    tie_word_embeddings = false,
  }
end

local TIED = true

local function llama(vocabulary, width, inner_width, layers, heads, key_heads, tied)
  return {
    vocab_size = vocabulary,
    hidden_size = width,
    intermediate_size = inner_width,
    num_hidden_layers = layers,
    num_attention_heads = heads,
    num_key_value_heads = key_heads,
    tie_word_embeddings = tied,
  }
end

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
  { "t5-small", "t5", {}, hub = { "google-t5/t5-small" } },
  {
    "t5-base",
    "t5",
    { d_model = 768, d_ff = 3072, num_layers = 12, num_heads = 12 },
    hub = { "google-t5/t5-base" },
  },
  {
    "t5-large",
    "t5",
    { d_model = 1024, d_ff = 4096, num_layers = 24, num_heads = 16 },
    hub = { "google-t5/t5-large" },
  },
  {
    "t5-3b",
    "t5",
    { d_model = 1024, d_ff = 16384, d_kv = 128, num_layers = 24, num_heads = 32 },
    hub = { "google-t5/t5-3b" },
  },
  {
    "flan-t5-small",
    "t5",
    gated_t5(512, 1024, 8, 6),
    hub = { "google/flan-t5-small", "google/t5-v1_1-small" },
  },
  {
    "flan-t5-base",
    "t5",
    gated_t5(768, 2048, 12, 12),
    hub = { "google/flan-t5-base", "google/t5-v1_1-base" },
  },
  {
    "flan-t5-large",
    "t5",
    gated_t5(1024, 2816, 24, 16),
    hub = { "google/flan-t5-large", "google/t5-v1_1-large" },
  },
  {
    "flan-t5-xl",
    "t5",
    gated_t5(2048, 5120, 24, 32),
    hub = { "google/flan-t5-xl", "google/t5-v1_1-xl" },
  },
  {
    "flan-t5-xxl",
    "t5",
    gated_t5(4096, 10240, 24, 64),
    hub = { "google/flan-t5-xxl", "google/t5-v1_1-xxl" },
  },
  {
    "bart-base",
    "bart",
    {
      d_model = 768,
      encoder_layers = 6,
      decoder_layers = 6,
      encoder_attention_heads = 12,
      decoder_attention_heads = 12,
      encoder_ffn_dim = 3072,
      decoder_ffn_dim = 3072,
      attention_dropout = 0.1,
      activation_dropout = 0.1,
    },
    hub = { "facebook/bart-base" },
  },
  { "bart-large", "bart", {} },
  { "facebook/bart-large", "bart", { attention_dropout = 0.1, activation_dropout = 0.1 } },
  { "bart-large-cnn", "bart", { vocab_size = 50264 }, hub = { "facebook/bart-large-cnn" } },
  { "rag-sequence", "rag", {}, hub = { "facebook/rag-sequence-base", "facebook/rag-sequence-nq" } },
  {
    "pegasus",
    "pegasus",
    {
      vocab_size = 96103,
      encoder_layers = 16,
      decoder_layers = 16,
      activation_function = "relu",
      attention_dropout = 0.1,
      activation_dropout = 0.1,
    },
    hub = { "google/pegasus-large", "google/pegasus-cnn_dailymail" },
  },
  { "bert-base", "bert", {} },
  {
    "bert-large",
    "bert",
    {
      hidden_size = 1024,
      num_hidden_layers = 24,
      num_attention_heads = 16,
      intermediate_size = 4096,
    },
  },
  {
    "bert-base-mlm",
    "bert",
    { architecture = "BertForMaskedLM" },
    hub = { "google-bert/bert-base-uncased", "bert-base-uncased" },
  },
  {
    "bert-large-mlm",
    "bert",
    {
      architecture = "BertForMaskedLM",
      hidden_size = 1024,
      num_hidden_layers = 24,
      num_attention_heads = 16,
      intermediate_size = 4096,
    },
    hub = { "google-bert/bert-large-uncased", "bert-large-uncased" },
  },
  {
    "roberta-base",
    "roberta",
    { max_position_embeddings = 514, type_vocab_size = 1 },
    hub = { "FacebookAI/roberta-base" },
  },
  {
    "roberta-large",
    "roberta",
    {
      max_position_embeddings = 514,
      type_vocab_size = 1,
      hidden_size = 1024,
      num_hidden_layers = 24,
      num_attention_heads = 16,
      intermediate_size = 4096,
    },
    hub = { "FacebookAI/roberta-large" },
  },
  {
    "roberta-base-classifier",
    "roberta",
    {
      architecture = "RobertaForSequenceClassification",
      max_position_embeddings = 514,
      type_vocab_size = 1,
    },
  },
  {
    "roberta-large-classifier",
    "roberta",
    {
      architecture = "RobertaForSequenceClassification",
      max_position_embeddings = 514,
      type_vocab_size = 1,
      hidden_size = 1024,
      num_hidden_layers = 24,
      num_attention_heads = 16,
      intermediate_size = 4096,
    },
  },
  { "mlp", "mlp", {} },
  {
    "tinyllama-1.1b",
    "llama",
    llama(32000, 2048, 5632, 22, 32, 4),
    hub = { "TinyLlama/TinyLlama-1.1B-Chat-v1.0" },
  },
  { "llama-2-7b", "llama", {}, hub = { "meta-llama/Llama-2-7b-hf" } },
  {
    "llama-2-13b",
    "llama",
    llama(32000, 5120, 13824, 40, 40, 40),
    hub = { "meta-llama/Llama-2-13b-hf" },
  },
  {
    "llama-2-70b",
    "llama",
    llama(32000, 8192, 28672, 80, 64, 8),
    hub = { "meta-llama/Llama-2-70b-hf" },
  },
  {
    "llama-3.2-1b",
    "llama",
    llama(128256, 2048, 8192, 16, 32, 8, TIED),
    hub = { "meta-llama/Llama-3.2-1B", "meta-llama/Llama-3.2-1B-Instruct" },
  },
  {
    "llama-3.2-3b",
    "llama",
    llama(128256, 3072, 8192, 28, 24, 8, TIED),
    hub = { "meta-llama/Llama-3.2-3B", "meta-llama/Llama-3.2-3B-Instruct" },
  },
  {
    "llama-3-8b",
    "llama",
    llama(128256, 4096, 14336, 32, 32, 8),
    hub = {
      "meta-llama/Meta-Llama-3-8B",
      "meta-llama/Meta-Llama-3-8B-Instruct",
      "meta-llama/Llama-3.1-8B",
      "meta-llama/Llama-3.1-8B-Instruct",
    },
  },
  {
    "llama-3-70b",
    "llama",
    llama(128256, 8192, 28672, 80, 64, 8),
    hub = {
      "meta-llama/Meta-Llama-3-70B",
      "meta-llama/Llama-3.1-70B",
      "meta-llama/Llama-3.3-70B-Instruct",
    },
  },
  {
    "llama-3.1-405b",
    "llama",
    llama(128256, 16384, 53248, 126, 128, 8),
    hub = { "meta-llama/Llama-3.1-405B" },
  },
  {
    "mistral-7b",
    "mistral",
    { sliding_window = false },
    hub = { "mistralai/Mistral-7B-Instruct-v0.2" },
  },
  {
    "mistral-7b-v0.1",
    "mistral",
    {},
    hub = { "mistralai/Mistral-7B-v0.1", "mistralai/Mistral-7B-Instruct-v0.1" },
  },
  {
    "mistral-7b-v0.3",
    "mistral",
    { vocab_size = 32768, sliding_window = false },
    hub = { "mistralai/Mistral-7B-v0.3", "mistralai/Mistral-7B-Instruct-v0.3" },
  },
  {
    "qwen2.5-0.5b",
    "qwen2",
    llama(151936, 896, 4864, 24, 14, 2, TIED),
    hub = { "Qwen/Qwen2.5-0.5B", "Qwen/Qwen2.5-0.5B-Instruct", "Qwen/Qwen2-0.5B" },
  },
  {
    "qwen2.5-1.5b",
    "qwen2",
    llama(151936, 1536, 8960, 28, 12, 2, TIED),
    hub = { "Qwen/Qwen2.5-1.5B", "Qwen/Qwen2.5-1.5B-Instruct", "Qwen/Qwen2-1.5B" },
  },
  {
    "qwen2.5-3b",
    "qwen2",
    llama(151936, 2048, 11008, 36, 16, 2, TIED),
    hub = { "Qwen/Qwen2.5-3B", "Qwen/Qwen2.5-3B-Instruct" },
  },
  {
    "qwen2.5-7b",
    "qwen2",
    llama(152064, 3584, 18944, 28, 28, 4),
    hub = { "Qwen/Qwen2.5-7B", "Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen2-7B" },
  },
  {
    "qwen2.5-14b",
    "qwen2",
    llama(152064, 5120, 13824, 48, 40, 8),
    hub = { "Qwen/Qwen2.5-14B", "Qwen/Qwen2.5-14B-Instruct" },
  },
  {
    "qwen2.5-32b",
    "qwen2",
    llama(152064, 5120, 27648, 64, 40, 8),
    hub = { "Qwen/Qwen2.5-32B", "Qwen/Qwen2.5-32B-Instruct" },
  },
  {
    "qwen2.5-72b",
    "qwen2",
    llama(152064, 8192, 29568, 80, 64, 8),
    hub = { "Qwen/Qwen2.5-72B", "Qwen/Qwen2.5-72B-Instruct" },
  },
}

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
}

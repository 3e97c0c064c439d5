"""The Llama family."""
from training.networks import NETWORKS, Network

LLAMA_3 = dict(vocab_size=128256, num_key_value_heads=8)
LLAMA_3_2 = dict(LLAMA_3, intermediate_size=8192, tie_word_embeddings=True)

NETWORKS["llama-2-7b"] = Network("LlamaForCausalLM")
NETWORKS["llama-3.2-1b"] = Network(
    "LlamaForCausalLM", **LLAMA_3_2, hidden_size=2048, num_hidden_layers=16, num_attention_heads=32
)
NETWORKS["llama-3.2-3b"] = Network(
    "LlamaForCausalLM", **LLAMA_3_2, hidden_size=3072, num_hidden_layers=28, num_attention_heads=24
)
NETWORKS["llama-3-8b"] = Network("LlamaForCausalLM", **LLAMA_3, intermediate_size=14336)
NETWORKS["mistral-7b"] = Network("MistralForCausalLM", sliding_window=None)
NETWORKS["qwen2.5-0.5b"] = Network(
    "Qwen2ForCausalLM",
    hidden_size=896,
    intermediate_size=4864,
    num_hidden_layers=24,
    num_attention_heads=14,
    num_key_value_heads=2,
    tie_word_embeddings=True,
)

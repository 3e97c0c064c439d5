"""GPT-2 in its four sizes."""
from training.networks import NETWORKS, Network

NETWORKS["gpt2"] = Network("GPT2LMHeadModel")
NETWORKS["gpt2-medium"] = Network("GPT2LMHeadModel", n_embd=1024, n_layer=24, n_head=16)
NETWORKS["gpt2-large"] = Network("GPT2LMHeadModel", n_embd=1280, n_layer=36, n_head=20)
NETWORKS["gpt2-xl"] = Network("GPT2LMHeadModel", n_embd=1600, n_layer=48, n_head=25)

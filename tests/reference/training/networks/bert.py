"""BERT as a classifier, and RoBERTa as a masked language model."""
from training.networks import NETWORKS, Classifier, Network

LARGE = dict(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, intermediate_size=4096)
ROBERTA = dict(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)

NETWORKS["bert-base"] = Classifier("BertForSequenceClassification")
NETWORKS["bert-large"] = Classifier("BertForSequenceClassification", **LARGE)
NETWORKS["roberta-base"] = Network("RobertaForMaskedLM", **ROBERTA)

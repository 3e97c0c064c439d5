"""BERT and RoBERTa, each as a classifier and as a masked language model."""
from typing import Dict

from training.networks import NETWORKS, Classifier, Network

LARGE = dict(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, intermediate_size=4096)
ROBERTA = dict(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)
SIZES: Dict[str, Dict[str, int]] = dict(base={}, large=LARGE)

for size, config in SIZES.items():
    NETWORKS[f"bert-{size}"] = Classifier("BertForSequenceClassification", **config)
    NETWORKS[f"bert-{size}-mlm"] = Network("BertForMaskedLM", **config)
    NETWORKS[f"roberta-{size}"] = Network("RobertaForMaskedLM", **ROBERTA, **config)
    NETWORKS[f"roberta-{size}-classifier"] = Classifier(
        "RobertaForSequenceClassification", **ROBERTA, **config
    )

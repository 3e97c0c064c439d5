"""The PyTorch twin of scenarios/examples/tagger.lua."""
from argparse import Namespace

import torch
import torch.nn.functional as F
from torch import nn

from training.networks import NETWORKS, Network


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.norm2 = nn.LayerNorm(width)
        inner = 4 * width
        self.mlp = nn.Sequential(nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.size()
        qkv = self.qkv(self.norm1(x))
        q, k, v = qkv.view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        weights = F.softmax(q.matmul(k.transpose(-2, -1)) / 8, -1)
        x = x + weights.matmul(v).transpose(1, 2).reshape(batch, length, width)
        return x + self.mlp(self.norm2(x))


class Tagger(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.blocks = nn.Sequential(Block(width, 8), Block(width, 8))
        self.head = nn.Linear(width, 17)

    def forward(self, input_ids: torch.Tensor, labels: torch.Tensor) -> object:
        logits = self.head(self.blocks(self.embedding(input_ids)))
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten()), logits


class Example(Network):
    scenario = "examples/tagger"

    def build(self, args: Namespace) -> nn.Module:
        return Tagger(30000, 512)


NETWORKS["tagger"] = Example("Tagger")

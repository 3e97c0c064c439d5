"""A plain multi-layer perceptron, fitted by mean squared error."""
import json
from argparse import Namespace

import torch
from torch import nn

from training.networks import NETWORKS, Batch, Network

DEFAULTS = dict(input_size=1024, hidden_size=4096, output_size=1024, num_layers=3, dropout=0.0)


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.dropout(torch.relu(self.linear(x)))


class MLP(nn.Module):
    def __init__(self, config: Namespace) -> None:
        super().__init__()
        widths = [config.input_size] + [config.hidden_size] * (config.num_layers - 1)
        layers = [Layer(*pair, config.dropout) for pair in zip(widths, widths[1:])]
        self.layers = nn.Sequential(*layers)
        self.head = nn.Linear(widths[-1], config.output_size)

    def forward(self, features: torch.Tensor, labels: torch.Tensor) -> object:
        outputs = self.head(self.layers(features))
        return nn.functional.mse_loss(outputs, labels), outputs


def _config(args: Namespace) -> Namespace:
    return Namespace(**{**DEFAULTS, **json.loads(args.config)})


class Perceptron(Network):
    def build(self, args: Namespace) -> nn.Module:
        return MLP(_config(args))

    def batch(self, args: Namespace, length: int) -> Batch:
        config = _config(args)
        dtype = torch.bfloat16 if args.precision == "bf16-true" else torch.float32
        widths = dict(features=config.input_size, labels=config.output_size)
        return {name: torch.empty(args.batch, n, dtype=dtype).cuda() for name, n in widths.items()}


NETWORKS["mlp"] = Perceptron("MLP")

"""FSDP, with fully_shard on each layer and on the whole."""
from argparse import ArgumentParser, Namespace

import torch

from training.parallel import MODES, Mode


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--fsdp", action="store_true", help="fully_shard in place of DDP")


class FullySharded(Mode):
    def place(self, model: torch.nn.Module) -> None:
        """The model stays on the host: fully_shard moves it a layer at a time."""

    def wrap(self, model: torch.nn.Module, args: Namespace) -> torch.nn.Module:
        from torch.distributed.fsdp import fully_shard  # PyTorch 1.x lacks it

        for module in list(model.modules()):
            if type(module).__name__ in model._no_split_modules:
                fully_shard(module)
        return fully_shard(model)


MODES["fsdp"] = FullySharded()

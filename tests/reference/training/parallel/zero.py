"""DistributedDataParallel with a ZeroRedundancyOptimizer, which --shard optimizer picks."""
from argparse import ArgumentParser, Namespace

import torch

from training.optimizers import Groups
from training.parallel import MODES
from training.parallel.ddp import Replicated

OPTIMIZERS = {
    "adamw": (torch.optim.AdamW, {}),
    "adamw-fused": (torch.optim.AdamW, {"fused": True}),
    "sgd": (torch.optim.SGD, {"lr": 1e-3}),
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--shard", choices=["optimizer"], help="ZeroRedundancyOptimizer")


class ShardedOptimizer(Replicated):
    def build_optimizer(self, groups: Groups, args: Namespace) -> torch.optim.Optimizer:
        from torch.distributed.optim import ZeroRedundancyOptimizer  # since PyTorch 1.8

        kind, options = OPTIMIZERS[args.optimizer]
        optimizer = ZeroRedundancyOptimizer(groups[0]["params"], kind, **options)
        for group in groups[1:]:  # 1.10 takes only one group at first
            optimizer.add_param_group(group)
        return optimizer


MODES["shard"] = ShardedOptimizer()

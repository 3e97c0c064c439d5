"""Ways to spread a job over ranks. Each file here adds one to MODES, under its switch's name."""
import os
import sys
from argparse import Namespace
from typing import Dict

import torch
import torch.distributed as dist

from training.optimizers import OPTIMIZERS, Groups


class Mode:
    def place(self, model: torch.nn.Module) -> None:
        model.cuda()

    def wrap(self, model: torch.nn.Module, args: Namespace) -> torch.nn.Module:
        """Called only when there are several ranks."""
        return model

    def build_optimizer(self, groups: Groups, args: Namespace) -> torch.optim.Optimizer:
        return OPTIMIZERS[args.optimizer](groups)


MODES: Dict[str, Mode] = {}


def chosen_mode(args: Namespace) -> Mode:
    """The one whose switch is given, or DDP."""
    names = [name for name in MODES if getattr(args, name, False)]
    if len(names) > 1 or (names and args.world == 1):
        sys.exit("train.py: give one parallel mode, and a --world above 1")
    return MODES[names[0] if names else "ddp"]


def join_process_group(world: int) -> None:
    """As rank 0. The other ranks are the stand-in's mirrors, so no barrier may wait for them."""
    os.environ["WORLD_SIZE"] = str(world)
    c10d = dist.distributed_c10d
    c10d._store_based_barrier = c10d.barrier = lambda *args, **options: None
    if hasattr(dist, "HashStore"):
        store = dist.HashStore()
    else:
        store = dist.FileStore(os.path.join(os.environ["TMPDIR"], "store"), 1)
    dist.init_process_group("nccl", store=store, rank=0, world_size=world)

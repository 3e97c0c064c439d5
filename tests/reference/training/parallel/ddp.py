"""DistributedDataParallel, which applies when no other mode is asked for."""
from argparse import ArgumentParser, Namespace

import torch

from training.parallel import MODES, Mode


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--bucket-view", action="store_true", help="gradient_as_bucket_view")
    parser.add_argument("--find-unused", action="store_true", help="find_unused_parameters")
    parser.add_argument("--bucket-cap-mb", type=float)


class Replicated(Mode):
    def wrap(self, model: torch.nn.Module, args: Namespace) -> torch.nn.Module:
        cap = {} if args.bucket_cap_mb is None else {"bucket_cap_mb": args.bucket_cap_mb}
        return torch.nn.parallel.DistributedDataParallel(
            model,
            device_ids=[0],
            gradient_as_bucket_view=args.bucket_view,
            find_unused_parameters=args.find_unused,
            **cap,
        )


MODES["ddp"] = Replicated()

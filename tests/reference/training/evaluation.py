"""Evaluation, with the logits gathered as Trainer does."""
import itertools
from argparse import Namespace
from typing import Optional

import torch
import torch.distributed as dist

import recorder
from training.forward import Job, forward, make_batch
from training.generation import generate

NUMBERS = itertools.count(1)


def _from_all_ranks(logits: torch.Tensor, world: int) -> torch.Tensor:
    if world == 1:
        return logits
    everyones = logits.new_empty((world * logits.shape[0], *logits.shape[1:]))
    dist.all_gather_into_tensor(everyones, logits)
    return everyones


def _predict(job: Job, index: int, gathered: Optional[torch.Tensor]) -> Optional[torch.Tensor]:
    size = job.args.eval_batch or job.args.batch
    batch = make_batch(Namespace(**{**vars(job.args), "batch": size}), index)
    if job.args.generate:
        generate(job, batch)
    if job.args.eval_logits == "drop":
        forward(job, batch)
        return None
    from transformers.trainer_pt_utils import nested_concat

    logits = forward(job, batch)[1].detach()
    everyones = _from_all_ranks(logits, job.args.world)
    if job.args.eval_logits == "host":
        return None
    return everyones if gathered is None else nested_concat(gathered, everyones)


def evaluate(job: Job) -> None:
    job.model.eval()
    gathered = None
    for index in range(job.args.eval_steps):
        with torch.set_grad_enabled(job.args.leak == "graph"):
            gathered = _predict(job, index, gathered)
        recorder.mark(f"eval {next(NUMBERS)}")
    job.model.train()

"""The training loop."""
import contextlib
import time
from argparse import Namespace
from typing import NamedTuple

import torch

import recorder
from training import parallel
from training.model import build_model
from training.networks import NETWORKS, Batch
from training.optimizers import parameter_groups


class Job(NamedTuple):
    args: Namespace
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    scaler: torch.cuda.amp.GradScaler


def make_batch(args: Namespace, index: int) -> Batch:
    lengths = [int(length) for length in args.seq.split(",")]
    return NETWORKS[args.model].batch(args, lengths[index % len(lengths)])


def compute_loss(job: Job, batch: Batch) -> torch.Tensor:
    if job.args.precision not in ("fp16", "bf16"):
        return job.model(**batch)[0]
    options = {"dtype": torch.bfloat16} if job.args.precision == "bf16" else {}
    with torch.cuda.amp.autocast(**options):
        return job.model(**batch)[0]


def micro_step(job: Job, index: int) -> None:
    batch = make_batch(job.args, index)
    loss = compute_loss(job, batch)
    recorder.mark(f"batch {index + 1} forward")
    if job.args.accumulate > 1:
        loss = loss / job.args.accumulate
    job.scaler.scale(loss).backward()
    recorder.mark(f"batch {index + 1} backward")


def accumulate_gradients(job: Job, step: int) -> None:
    for micro in range(job.args.accumulate):
        skips_sync = hasattr(job.model, "no_sync") and micro + 1 < job.args.accumulate
        with job.model.no_sync() if skips_sync else contextlib.nullcontext():
            micro_step(job, step * job.args.accumulate + micro)


def update_weights(job: Job, step: int) -> None:
    job.scaler.unscale_(job.optimizer)
    torch.nn.utils.clip_grad_norm_(job.model.parameters(), 1.0)
    if step >= job.args.skipped_steps:
        job.scaler.step(job.optimizer)
    job.scaler.update()
    job.model.zero_grad()
    if job.args.world > 1 and step == 0:
        # As in a real step, NCCL's watchdog drops the first bucket before DDP rebuilds it.
        time.sleep(1)
    recorder.mark(f"step {step + 1} optimizer")


def evaluate(job: Job) -> None:
    job.model.eval()
    for index in range(job.args.eval_steps):
        with torch.no_grad():
            compute_loss(job, make_batch(job.args, index))
        recorder.mark(f"eval {index + 1}")


def prepare(args: Namespace) -> Job:
    mode = parallel.chosen_mode(args)
    model = build_model(args)
    mode.place(model)
    recorder.mark("model")
    if args.world > 1:
        parallel.join_process_group(args.world)
        model = mode.wrap(model, args)
        recorder.mark("parallel")
    optimizer = mode.build_optimizer(parameter_groups(model), args)
    return Job(args, model, optimizer, torch.cuda.amp.GradScaler(enabled=args.precision == "fp16"))


def train(args: Namespace) -> Job:
    job = prepare(args)
    for step in range(args.steps):
        accumulate_gradients(job, step)
        update_weights(job, step)
    evaluate(job)
    return job

"""The training loop."""
import contextlib
import time
from argparse import Namespace

import torch

import recorder
from training import parallel
from training.evaluation import evaluate
from training.forward import Job, compute_loss, make_batch
from training.model import build_model
from training.optimizers import parameter_groups


def micro_step(job: Job, index: int) -> None:
    batch = make_batch(job.args, index)
    loss = compute_loss(job, batch)
    recorder.mark(f"batch {index + 1} forward")
    if job.args.accumulate > 1:
        loss = loss / job.args.accumulate
    job.scaler.scale(loss).backward(retain_graph=job.args.leak == "graph")
    recorder.mark(f"batch {index + 1} backward")


def accumulate_gradients(job: Job, step: int) -> None:
    for micro in range(job.args.accumulate):
        skips_sync = hasattr(job.model, "no_sync") and micro + 1 < job.args.accumulate
        with job.model.no_sync() if skips_sync else contextlib.nullcontext():
            micro_step(job, step * job.args.accumulate + micro)


def zero_grad(job: Job) -> None:
    form = job.args.zero_grad
    job.model.zero_grad(**({"set_to_none": form == "none"} if form else {}))


def empty_cache() -> None:
    recorder.emit(op="empty_cache")
    torch.cuda.empty_cache()


def gradients_fit(job: Job, step: int) -> bool:
    try:
        accumulate_gradients(job, step)
    except RuntimeError as error:
        if not job.args.catch_oom:
            raise
        recorder.out_of_memory(error)
        return False
    return True


def update_weights(job: Job, step: int) -> None:
    job.scaler.unscale_(job.optimizer)
    torch.nn.utils.clip_grad_norm_(job.model.parameters(), 1.0)
    if step >= job.args.skipped_steps:
        job.scaler.step(job.optimizer)
    job.scaler.update()
    zero_grad(job)
    if job.args.world > 1 and step == 0:
        # As in a real step, NCCL's watchdog drops the first bucket before DDP rebuilds it.
        time.sleep(1)
    recorder.mark(f"step {step + 1} optimizer")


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
        if gradients_fit(job, step):
            update_weights(job, step)
            if args.empty_cache_every and (step + 1) % args.empty_cache_every == 0:
                empty_cache()
        else:
            zero_grad(job)
            empty_cache()
            recorder.mark(f"step {step + 1}")
        if step + 1 == args.steps or (args.eval_every and (step + 1) % args.eval_every == 0):
            evaluate(job)
    return job

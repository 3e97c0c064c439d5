"""transformers' generate, run for an exact number of tokens."""
import contextlib
import itertools
from argparse import Namespace
from typing import Any, ContextManager

import torch

from training.forward import Job
from training.networks import Batch


class Finished(Exception):
    """Ends the search. Its own tests for the end read kernels' outputs, which are zeros here."""


def _precision(args: Namespace) -> ContextManager[Any]:
    if args.precision not in ("fp16", "bf16"):
        return contextlib.nullcontext()
    options = {"dtype": torch.bfloat16} if args.precision == "bf16" else {}
    region: ContextManager[Any] = torch.cuda.amp.autocast(**options)
    return region


def generate(job: Job, batch: Batch) -> None:
    network, forwards = getattr(job.model, "module", job.model), itertools.count()

    def count_forward(*_: Any) -> None:
        if next(forwards) == job.args.generate:
            raise Finished

    prompt = 1 if network.config.is_encoder_decoder else batch["input_ids"].shape[1]
    hook = network.register_forward_pre_hook(count_forward)
    network._has_unfinished_sequences = lambda *_, **__: True
    with _precision(job.args), contextlib.suppress(Finished):
        network.generate(
            batch["input_ids"],
            attention_mask=batch.get("attention_mask"),
            num_beams=job.args.beams,
            max_length=prompt + job.args.generate + 1,
            use_cache=True,
        )
    hook.remove()

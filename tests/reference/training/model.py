"""Builds the chosen network on the host, with its checkpointing, adapters and frozen parts."""
from argparse import Namespace
from typing import Any, Callable

import torch

from training.networks import NETWORKS


def _on_device_only(fill: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def guarded(tensor: torch.Tensor, *args: Any, **options: Any) -> torch.Tensor:
        return fill(tensor, *args, **options) if tensor.is_cuda else tensor

    return guarded


def _skip_initialization() -> None:
    """Values don't matter, and host memory that stays untouched costs nothing."""
    for name in ("normal_", "uniform_", "zero_", "fill_"):
        setattr(torch.Tensor, name, _on_device_only(getattr(torch.Tensor, name)))


def _enable_checkpointing(model: torch.nn.Module, args: Namespace) -> None:
    if torch.__version__ >= "2":
        model.gradient_checkpointing_enable({"use_reentrant": args.reentrant == "true"})
    elif hasattr(model, "gradient_checkpointing_enable"):
        model.gradient_checkpointing_enable()
    else:
        model.config.gradient_checkpointing = True


def _add_adapters(model: torch.nn.Module, args: Namespace) -> torch.nn.Module:
    import peft  # only PyTorch 2.10's environment has it

    names = args.lora_targets
    targets = names if names == "all-linear" else names.split(",")
    config = peft.LoraConfig(r=args.lora, target_modules=targets, lora_dropout=args.lora_dropout)
    return peft.get_peft_model(model, config)


def _freeze(model: torch.nn.Module, words: str) -> None:
    for name, parameter in model.named_parameters():
        if any(word and word in name for word in words.split(",")):
            parameter.requires_grad = False


def build_model(args: Namespace) -> torch.nn.Module:
    _skip_initialization()
    if args.precision == "bf16-true":
        torch.set_default_dtype(torch.bfloat16)
    model = NETWORKS[args.model].build(args)
    torch.set_default_dtype(torch.float32)
    if args.checkpointing:
        _enable_checkpointing(model, args)
    if args.lora:
        model = _add_adapters(model, args)
    _freeze(model, args.freeze)
    return model.train()

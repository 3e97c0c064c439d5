"""What --optimizer can name. Each file here adds its own to OPTIMIZERS."""
from typing import Any, Callable, Dict, List

import torch

Groups = List[Dict[str, Any]]
OPTIMIZERS: Dict[str, Callable[[Groups], torch.optim.Optimizer]] = {}


def _decays(name: str) -> bool:
    return not ("bias" in name or "norm" in name.lower() or "ln_" in name)


def parameter_groups(model: torch.nn.Module) -> Groups:
    """Trainer's two groups: the parameters that weight decay is for, then the others."""
    groups: Groups = [{"params": [], "weight_decay": 0.0} for _ in range(2)]
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            groups[0 if _decays(name) else 1]["params"].append(parameter)
    return groups

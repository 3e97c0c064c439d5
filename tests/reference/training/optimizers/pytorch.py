"""PyTorch's own optimizers."""
import torch

from training.optimizers import OPTIMIZERS

OPTIMIZERS["adamw"] = lambda groups: torch.optim.AdamW(groups)
OPTIMIZERS["adamw-fused"] = lambda groups: torch.optim.AdamW(groups, fused=True)
OPTIMIZERS["sgd"] = lambda groups: torch.optim.SGD(groups, lr=1e-3)

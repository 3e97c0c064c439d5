"""The optimizers that come with transformers. Its AdamW is gone from recent releases."""
import transformers

from training.optimizers import OPTIMIZERS

OPTIMIZERS["adamw-hf"] = lambda groups: transformers.AdamW(groups)
OPTIMIZERS["adafactor"] = lambda groups: transformers.Adafactor(
    groups, lr=1e-3, scale_parameter=False, relative_step=False
)

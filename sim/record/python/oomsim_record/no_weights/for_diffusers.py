"""Points diffusers' `from_pretrained` at a folder with the model's config and no data."""
import functools
import json
import os
from typing import Any

import torch

from .. import notes
from . import checkpoint, host_copies

_WHERE = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "token")
_WHICH_FILES = ("from_flax", "subfolder", "use_safetensors", "variant")


def _write_checkpoint(cls: Any, name: Any, options: Any) -> str:
    where = {key: options[key] for key in (*_WHERE, "subfolder") if key in options}
    config = cls.load_config(name, **where)
    if config.get("quantization_config"):
        notes.refuse(
            f"--no-weights can't load {name}, whose checkpoint is quantized. Record "
            "without it, or name the unquantized model"
        )
    folder = checkpoint.new_folder()
    with open(os.path.join(folder, cls.config_name), "w") as file:
        json.dump(config, file)
    with checkpoint.on_meta_device():
        skeleton = cls.from_config({**config, **{k: v for k, v in options.items() if k in config}})
    # The config has no dtype, and the loader casts to the one that the script asks for.
    tensors = checkpoint.tensors_of(skeleton, torch.float32)
    checkpoint.write(folder, "diffusion_pytorch_model", tensors)
    return folder


def install(modeling_utils: Any) -> None:
    real = modeling_utils.ModelMixin.from_pretrained.__func__

    @functools.wraps(real)
    def from_pretrained(cls: Any, pretrained_model_name_or_path: Any, **options: Any) -> Any:
        name = pretrained_model_name_or_path
        folder = _write_checkpoint(cls, name, options)
        notes.add(f"{name} was loaded from its config alone.")
        options = {key: value for key, value in options.items() if key not in _WHICH_FILES}
        with host_copies.loading():
            loaded = real(cls, folder, **options)
        (loaded[0] if isinstance(loaded, tuple) else loaded).register_to_config(_name_or_path=name)
        return loaded

    modeling_utils.ModelMixin.from_pretrained = classmethod(from_pretrained)

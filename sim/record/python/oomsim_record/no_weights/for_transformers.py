"""Points transformers' `from_pretrained` at a folder with the model's config and no data."""
import copy
import functools
import inspect
import json
import os
import shutil
import sys
from typing import Any, Dict, Optional, Tuple

import torch

from .. import notes
from . import checkpoint, host_copies

Options = Dict[str, Any]

_WHERE = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "token")
_WHICH_FILES = ("from_flax", "from_tf", "subfolder", "use_safetensors", "variant")


def _fetch_configs(cls: Any, name: Any, options: Options) -> Optional[str]:
    """The new folder, or None for what isn't a whole model, such as an adapter."""
    from transformers.utils import cached_file

    where = {key: options[key] for key in _WHERE if key in options}
    where.update(subfolder=options.get("subfolder") or "")
    folder = checkpoint.new_folder()
    extra_files = getattr(cls.config_class, "extra_files", ())
    for file_name in ("config.json", "generation_config.json", *extra_files):
        path = cached_file(name, file_name, _raise_exceptions_for_missing_entries=False, **where)
        if path:
            shutil.copyfile(path, os.path.join(folder, file_name))
    return folder if "config.json" in os.listdir(folder) or options.get("config") else None


def _read_config(cls: Any, folder: str, options: Options) -> Tuple[Any, Options]:
    """The config with the caller's changes, and the options that are for the model's __init__."""
    config, rest = options.get("config"), options
    if not hasattr(config, "to_dict"):
        changes = {
            key: value
            for key, value in options.items()
            if key not in ("config", "dtype", "torch_dtype", "quantization_config", *_WHERE)
        }
        config, rest = cls.config_class.from_pretrained(
            config or folder, return_unused_kwargs=True, **changes
        )
    parameters = inspect.signature(cls.__init__).parameters
    own = {key: value for key, value in rest.items() if key in parameters and key != "config"}
    return copy.deepcopy(config), own


def _saved_config(folder: str, config: Any) -> Any:
    """The Auto classes put the caller's dtype and quantization in the config that they pass on."""
    path = os.path.join(folder, "config.json")
    if not os.path.exists(path):
        return vars(config)
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def _saved_dtype(saved: Options) -> Any:
    for part in (saved, saved.get("text_config")):
        dtype = isinstance(part, dict) and (part.get("dtype") or part.get("torch_dtype"))
        if dtype:
            return getattr(torch, str(dtype).rpartition(".")[2])
    return torch.float32


def _quantize_while_loading(name: Any, saved: Options, config: Any, options: Options) -> None:
    """The tensors of a quantized checkpoint can't be told from its config."""
    from transformers import BitsAndBytesConfig

    if not saved.get("load_in_4bit") and not saved.get("load_in_8bit"):
        notes.refuse(
            f"--no-weights can't load {name}, whose checkpoint is quantized with "
            f"{saved.get('quant_method')}. Record without it, or name the unquantized model"
        )
    vars(config).pop("quantization_config", None)
    options.update(config=config, quantization_config=BitsAndBytesConfig.from_dict(saved))
    notes.add(
        f"{name} is saved quantized, but --no-weights quantizes it while loading, which briefly "
        "needs room for a weight in full."
    )


def _saved_tensors(model: Any, dtype: Any) -> checkpoint.Tensors:
    """transformers 5 joins some saved tensors on the GPU as it loads, such as a layer's experts."""
    model.tie_weights()
    tensors = checkpoint.tensors_of(model, dtype)
    loader = sys.modules.get("transformers.core_model_loading")
    return dict(loader.revert_weight_conversion(model, tensors)) if loader else tensors


def _keep_name(model: Any, folder: str, name: Any) -> None:
    """Scripts load the tokenizer and the reference model by it."""
    for module in model.modules():
        for owner in (module, getattr(module, "config", None)):
            if getattr(owner, "name_or_path", None) == folder:
                setattr(owner, "name_or_path", str(name))


def _write_checkpoint(cls: Any, name: Any, folder: str, args: Any, options: Options) -> None:
    config, own_options = _read_config(cls, folder, options)
    saved = _saved_config(folder, config)
    if isinstance(saved.get("quantization_config"), dict):
        _quantize_while_loading(name, saved["quantization_config"], config, options)
    with checkpoint.on_meta_device():
        skeleton = cls(copy.deepcopy(config), *args, **own_options)
        checkpoint.write(folder, "model", _saved_tensors(skeleton, _saved_dtype(saved)))


def install(modeling_utils: Any) -> None:
    real = modeling_utils.PreTrainedModel.from_pretrained.__func__

    @functools.wraps(real)
    def from_pretrained(
        cls: Any, pretrained_model_name_or_path: Any, *args: Any, **options: Any
    ) -> Any:
        name = pretrained_model_name_or_path
        folder = name and not options.get("gguf_file") and _fetch_configs(cls, name, options)
        if not folder:
            return real(cls, name, *args, **options)
        options = {key: value for key, value in options.items() if key not in _WHICH_FILES}
        _write_checkpoint(cls, name, folder, args, options)
        notes.add(f"{name} was loaded from its config alone.")
        with host_copies.loading():
            loaded = real(cls, folder, *args, **options)
        _keep_name(loaded[0] if isinstance(loaded, tuple) else loaded, folder, name)
        return loaded

    modeling_utils.PreTrainedModel.from_pretrained = classmethod(from_pretrained)

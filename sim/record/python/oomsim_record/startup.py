"""Installs the hooks in each Python process of the command, if and when it imports PyTorch."""
import ctypes
import sys
from types import ModuleType

from . import bytecode, launchers, notes, safetensors_files, seeds, trackers
from .imports import after_import

OLDEST_RELEASE = (2, 1)


def _check(torch: ModuleType) -> None:
    version = torch.__version__
    if not hasattr(ctypes.CDLL(None), "standin_record"):
        notes.refuse(
            "oomsim's substitute for CUDA isn't loaded in the command's Python. Either the "
            "command replaces LD_PRELOAD, or the temporary folder is mounted noexec; TMPDIR sets "
            "another"
        )
    if not torch.version.cuda:
        notes.refuse(
            f"{sys.executable} has PyTorch {version}, which is built without CUDA. Install the "
            "CUDA build, which 'pip install torch' gives on Linux; it needs no GPU and no driver"
        )
    if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_RELEASE:
        notes.refuse(f"{sys.executable} has PyTorch {version}, and recording needs 2.1 or later")


def _install(torch: ModuleType) -> None:
    _check(torch)
    from . import kernels, no_weights, process_groups, recorder, values

    kernels.install()
    recorder.install()
    process_groups.install()
    no_weights.install()
    values.install()


def start() -> None:
    bytecode.install()
    safetensors_files.install()
    trackers.install()
    launchers.install()
    after_import("torch", _install)
    seeds.install()

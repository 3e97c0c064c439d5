"""The stand-in and PyTorch's own C++ allocator, as ctypes sees them."""
import ctypes
from pathlib import Path

import torch  # noqa: F401 (it loads the library that is looked for below)


def _loaded_library(name: str) -> ctypes.CDLL:
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return ctypes.CDLL(next(line.split()[-1] for line in mappings if name in line))


standin = ctypes.CDLL("libcuda.so.1")
standin.standin_symbol.restype = ctypes.c_char_p
standin.standin_time_allocator.restype = ctypes.c_double
c10 = _loaded_library("libc10_cuda.so")


def allocator() -> ctypes.c_void_p:
    try:
        return ctypes.c_void_p.in_dll(c10, "_ZN3c104cuda20CUDACachingAllocator9allocatorE")
    except ValueError:  # PyTorch 1.x
        get = c10._ZN3c104cuda20CUDACachingAllocator3getEv
        get.restype = ctypes.c_void_p
        return ctypes.c_void_p(get())


def start_log(path: str) -> None:
    """From now on the stand-in writes each request, block and free to this file."""
    getter = "_ZN3c104cuda20getCurrentCUDAStreamE"  # its argument's type differs between releases
    current_stream = getattr(c10, getter + "a", None) or getattr(c10, getter + "s")
    stream_handle = c10._ZNK3c104cuda10CUDAStream6streamEv
    standin.standin_record(path.encode(), allocator(), current_stream, stream_handle)


def symbol_at(address: int) -> str:
    return str(standin.standin_symbol(ctypes.c_void_p(address)).decode())


def hold(stream: int) -> None:
    """Work on this stream no longer finishes until someone waits for it."""
    standin.standin_hold(ctypes.c_uint64(stream))

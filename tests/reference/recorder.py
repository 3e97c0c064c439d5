"""Records what PyTorch's CUDA caching allocator does on the stand-in, as a trace."""
import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any, Iterator

import torch

import native
import traces
from event_log import read_events

COUNTERS = ("allocated", "reserved", "active", "inactive_split")


def emit(**event: Any) -> None:
    """Adds an event that the allocator doesn't report itself."""
    native.standin.standin_write(json.dumps(event).encode())


def mark(name: str) -> None:
    """Ends a phase: names it and notes PyTorch's own counters at this point."""
    stats = torch.cuda.memory_stats()
    seen = {counter: stats[counter + "_bytes.all.current"] for counter in COUNTERS}
    seen["peak_allocated"] = stats["allocated_bytes.all.peak"]
    seen["peak_reserved"] = stats["reserved_bytes.all.peak"]
    seen["retries"] = stats["num_alloc_retries"]
    emit(op="mark", name=name, seen=seen)


def out_of_memory(error: RuntimeError) -> str:
    """Notes that the last request failed. Any other error is raised again."""
    if "CUDA out of memory" not in str(error):
        raise error
    message = str(error).splitlines()[0]
    emit(op="oom", message=message)
    return message


def _header() -> traces.Event:
    return dict(
        trace=1,
        torch=".".join(torch.__version__.split(".")[:2]),
        capacity=int(os.environ["STANDIN_CAPACITY"]),
        outside=int(os.environ.get("STANDIN_OUTSIDE", 0)),
        alloc_conf=os.environ.get("PYTORCH_CUDA_ALLOC_CONF", ""),
        addresses=os.environ.get("STANDIN_ADDRESSES", "down"),
    )


@contextlib.contextmanager
def recording(path: str, **about: Any) -> Iterator[None]:
    """Records the block to a .jsonl or .jsonl.gz file. Enter it before using the GPU.

    `about` goes into the header.
    """
    torch.cuda.init()
    header = {**_header(), **about}
    with tempfile.NamedTemporaryFile("r") as log:
        native.start_log(log.name)
        yield
        mark("end")
        events = read_events(log.readlines())
    traces.write(Path(path), [header, *events])

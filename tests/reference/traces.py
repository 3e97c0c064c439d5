"""Reads and writes trace files, plain or packed with gzip. It needs no PyTorch."""
import gzip
import io
import json
from pathlib import Path
from typing import Any, Dict, Iterable, List

Event = Dict[str, Any]


def read(path: Path) -> List[Event]:
    """The header, then the events."""
    data = path.read_bytes()
    text = gzip.decompress(data) if path.suffix == ".gz" else data
    return [json.loads(line) for line in text.splitlines()]


def _packed(data: bytes) -> bytes:
    """Without a name or a time, so that the same events give the same file."""
    buffer = io.BytesIO()
    with gzip.GzipFile("", "wb", fileobj=buffer, mtime=0) as file:
        file.write(data)
    return buffer.getvalue()


def write(path: Path, lines: Iterable[Event]) -> None:
    data = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()
    draft = path.with_name(path.name + ".part")
    draft.write_bytes(_packed(data) if path.suffix == ".gz" else data)
    draft.replace(path)

"""Turns the stand-in's log into the events of a trace."""
import itertools
import json
from typing import Dict, Iterable, Iterator, List

from labels import label
from traces import Event


class _Reader:
    def __init__(self) -> None:
        self.events: List[Event] = []
        self.id_at: Dict[int, int] = {}
        self.ids = itertools.count(1)
        self.request: Event = {}

    def add_request(self, size: int, stream: int, name: str) -> None:
        self.request = dict(op="alloc", id=next(self.ids), size=size, stream=stream, label=name)
        self.events.append(self.request)

    def add_block(self, address: int, block: int, requested: int, reserved: int) -> None:
        if not requested:  # raw_alloc passes the hook by, so only its block's size is known
            self.add_request(block, self.request["stream"], "raw_alloc")
        self.id_at[address] = self.request["id"]
        self.request["seen"] = dict(address=address, block=block, reserved=reserved)

    def add_emitted(self, event: Event) -> None:
        if event["op"] == "oom":
            self.request["seen"] = dict(oom=event["message"])
        elif event["op"] == "record_stream":
            block = self.id_at[event["address"]]
            self.events.append(dict(op="record_stream", id=block, stream=event["stream"]))
        else:
            self.events.append(event)

    def add_line(self, line: str) -> None:
        kind, *fields = line.split()
        if kind == "request":
            self.add_request(int(fields[0]), int(fields[1]), label(fields[2:]))
        elif kind == "alloc":
            self.add_block(*map(int, fields))
        elif kind == "free":
            self.events.append(dict(op="free", id=self.id_at.pop(int(fields[0]))))
        else:
            self.add_emitted(json.loads(line))


def _frees_in_order(events: Iterable[Event]) -> Iterator[Event]:
    """Autocast's cache empties in hash order. That order changes nothing, so fix it."""
    for frees, run in itertools.groupby(events, lambda event: bool(event["op"] == "free")):
        yield from sorted(run, key=lambda event: int(event["id"])) if frees else run


def read_events(lines: Iterable[str]) -> List[Event]:
    reader = _Reader()
    for line in lines:
        reader.add_line(line)
    if not all("seen" in event for event in reader.events if event["op"] == "alloc"):
        raise RuntimeError("a failed request was not reported with recorder.out_of_memory")
    return list(_frees_in_order(reader.events))

#!/usr/bin/env python3
"""Holds the simulator against recorded traces.

Every trace is replayed with --check. A model trace is also simulated from its header's options
alone, and the simulator's own trace is compared with the recorded one. README.md has the limits.
"""
import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional

import traces
from traces import Event

PROJECT = Path(__file__).resolve().parents[2]
USUAL_FOLDERS = [PROJECT / "tests/fixtures", PROJECT.parent / "shared/reference/traces"]
LARGE = 1 << 20
EXACT_LIMITS = {"peak_allocated": 0.002, "peak_reserved": 0.005}
LOOSE_LIMITS = {"peak_allocated": 0.01, "peak_reserved": 0.03}


class Request(NamedTuple):
    size: int
    alive_before: int  # the bytes of the large requests that are alive
    place: str


class Report(NamedTuple):
    figures: List[str]
    faults: List[str]


def large_requests(events: Iterable[Event]) -> Iterator[Request]:
    alive: Dict[int, int] = {}
    total, after = 0, "start"
    for event in events:
        if event["op"] == "mark":
            after = event["name"]
        elif event["op"] == "free":
            total -= alive.pop(event["id"], 0)
        elif event["op"] == "alloc" and event["size"] > LARGE:
            place = f"id {event['id']} {event.get('label', '')} after '{after}'"
            yield Request(event["size"], total, place)
            alive[event["id"]] = event["size"]
            total += event["size"]


def first_difference(recorded: List[Event], simulated: List[Event]) -> Optional[str]:
    wanted, got = list(large_requests(recorded)), list(large_requests(simulated))
    for index, (a, b) in enumerate(zip(wanted, got)):
        if a[:2] != b[:2]:
            return f"large request {index} of {len(wanted)}: PyTorch {a[:]}, simulator {b[:]}"
    if len(wanted) != len(got):
        return f"{len(wanted)} large requests in PyTorch, {len(got)} simulated"
    return None


def is_held_exactly(header: Event) -> bool:
    words = header["train"]
    is_gpt2 = words[words.index("--model") + 1].startswith("gpt2")
    exact_releases = ("2.10", "1.10") if is_gpt2 else ("2.10",)
    return header["torch"] in exact_releases


def device_options(header: Event) -> Iterator[str]:
    for key in ("torch", "gpu", "capacity", "outside", "alloc_conf"):
        if header[key] != "":
            yield from ("--" + key.replace("_", "-"), str(header[key]))


def compare_result(header: Event, recorded: List[Event], result: Event, report: Report) -> None:
    for key, limit in (EXACT_LIMITS if is_held_exactly(header) else LOOSE_LIMITS).items():
        error = result["ranks"][0][key] / recorded[-1]["seen"][key] - 1
        report.figures.append(f"{key[len('peak_'):]} {error:+.3%}")
        if abs(error) > limit:
            report.faults.append(f"{key} is off by more than {limit:.1%}")
    failed = bool(result["oom"] or result["caught"])
    if any("oom" in event.get("seen", {}) for event in recorded) != failed:
        report.faults.append("the verdict (fits or out of memory) differs")


def check_model(oomsim: str, header: Event, recorded: List[Event], report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "simulated.jsonl")
        options = [*header["train"], *device_options(header), "--trace", str(trace), "--json"]
        scenario = header.get("scenario", "train")
        ran = subprocess.run([oomsim, "run", scenario, *options], capture_output=True, text=True)
        if ran.returncode not in (0, 1):
            report.faults.append(f"run exits {ran.returncode}: {ran.stderr[-200:].strip()}")
            return
        difference = first_difference(recorded, traces.read(trace)[1:])
    compare_result(header, recorded, json.loads(ran.stdout), report)
    report.figures.append("large requests " + ("differ" if difference else "identical"))
    if difference and is_held_exactly(header):
        report.faults.append(difference)


def check_trace(oomsim: str, path: Path) -> Report:
    report = Report([], [])
    ran = subprocess.run([oomsim, "replay", str(path), "--check"], capture_output=True, text=True)
    if ran.returncode:
        output = (ran.stdout + ran.stderr)[-200:].strip()
        report.faults.append(f"replay --check exits {ran.returncode}: {output}")
    header, *events = traces.read(path)
    if "train" in header:
        check_model(oomsim, header, events, report)
    return report


def find_traces(places: List[Path]) -> Iterator[Path]:
    for place in places or [folder for folder in USUAL_FOLDERS if folder.is_dir()]:
        yield from sorted(place.rglob("*.jsonl.gz")) if place.is_dir() else [place]


def print_report(path: Path, report: Report) -> None:
    name = f"{path.parent.name}/{path.name.split('.jsonl')[0]}"
    print("FAIL" if report.faults else "ok  ", name, ", ".join(report.figures), flush=True)
    for fault in report.faults:
        print("      ", fault)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oomsim", help="the program, as in build/oomsim")
    usual = "by default the fixtures, and the traces in ../shared if it is there"
    parser.add_argument("places", nargs="*", type=Path, metavar="TRACE|FOLDER", help=usual)
    args = parser.parse_args()
    paths, agreeing = list(find_traces(args.places)), 0
    with ProcessPoolExecutor() as pool:
        for path, report in zip(paths, pool.map(partial(check_trace, args.oomsim), paths)):
            print_report(path, report)
            agreeing += not report.faults
    print(f"{agreeing} of {len(paths)} traces agree")
    return 0 if paths and agreeing == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())

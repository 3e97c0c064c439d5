#!/usr/bin/env python3
"""Times `oomsim replay --check` on large snapshots against Python's pickle.load of the same files.

The events are those of a steady training step, repeated. They are dressed as PyTorch dresses them
by default: deep stacks of shared frames, a new list for each request and each free, and a time.
Seconds are processor time, which other work on the machine disturbs least.
"""
import argparse
import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path
from typing import Any, Dict, List, NamedTuple

Record = Dict[str, Any]
JOB = "run train --model gpt2 --batch 4 --seq 512 --precision fp16 --steps 6".split()
LOAD = "import os, pickle, sys; s = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def measure(*command: str) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output)


def frame_pool() -> List[Record]:
    native = [f"at::native::helper_{n}(at::Tensor const&, c10::IntArrayRef)" for n in range(1200)]
    native += [f"at::_ops::op_{n}::call(at::Tensor const&)" for n in range(200)]
    frames = [dict(name=name, filename="??", line=0) for name in native]
    for file in ("job/model.py", "site-packages/torch/nn/modules/module.py"):
        frames += [dict(name="forward", filename=file, line=n) for n in range(1, 100)]
    return frames


def last_step(snapshot: Record) -> List[Record]:
    before, last = (mark["time_us"] for mark in snapshot["external_annotations"][-2:])
    return list(snapshot["device_traces"][0][before + 1 : last + 1])


def dressed(step: List[Record], stacks: Dict[int, List[Record]], count: int) -> List[Record]:
    trace: List[Record] = []
    frames: List[Record] = []
    for number in range(count * len(step)):
        entry = step[number % len(step)]
        if entry["action"] != "free_completed":
            frames = list(stacks[id(entry["frames"])])
        clock = 1_750_000_000_000_000 + 7 * number
        trace.append({**entry, "time_us": clock, "user_metadata": "", "frames": frames})
    return trace


def make(seed: Path, path: Path, size: int) -> None:
    snapshot = pickle.loads(seed.read_bytes())
    step, rng, pool = last_step(snapshot), random.Random(0), frame_pool()
    stacks = {id(entry["frames"]): rng.sample(pool, rng.randint(30, 70)) for entry in step}
    one, two = (len(pickle.dumps(dressed(step, stacks, count), 4)) for count in (1, 2))
    snapshot["device_traces"] = [dressed(step, stacks, -(-size // (two - one)))]
    snapshot["external_annotations"] = []
    with path.open("wb") as file:
        pickle.dump(snapshot, file, 4)


def compare(oomsim: str, seed: Path, megabytes: int) -> Cost:
    path = seed.with_name("large.pickle")
    # In a process of its own, since a child's peak memory starts from its parent's.
    maker = Process(target=make, args=(seed, path, megabytes * 10**6))
    maker.start()
    maker.join()
    ours = measure(oomsim, "replay", str(path), "--check", "--json")
    theirs = measure(sys.executable, "-c", LOAD, str(path))
    print(
        f"{path.stat().st_size / 1e6:5.0f} MB snapshot, {json.loads(ours.output)['checked']}"
        f" allocations: oomsim {ours.seconds:.2f} s and {ours.megabytes:.0f} MB;"
        f" pickle.load {theirs.seconds:.2f} s and {theirs.megabytes:.0f} MB;"
        f" {theirs.seconds / ours.seconds:.1f} times as fast,"
        f" in {ours.megabytes / theirs.megabytes:.0%} of the memory",
        flush=True,
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oomsim")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seed = Path(folder) / "seed.pickle"
        measure(args.oomsim, *JOB, "--snapshot", str(seed))
        costs = [compare(args.oomsim, seed, megabytes) for megabytes in args.megabytes]
    if len(costs) > 1:
        print(
            f"{args.megabytes[-1] / args.megabytes[0]:.0f} times the file takes oomsim"
            f" {costs[-1].seconds / costs[0].seconds:.1f} times as long,"
            f" and {costs[-1].megabytes / costs[0].megabytes:.1f} times the memory"
        )


if __name__ == "__main__":
    main()

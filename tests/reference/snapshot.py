"""Records a memory snapshot of a small workload, and beside it PyTorch's own figures as JSON."""
import argparse
import gzip
import json
import os
import pickle
from pathlib import Path
from typing import Any, Dict, List

import torch

import stress

Snapshot = Dict[str, Any]
MIB = 1 << 20


def run_stress(args: argparse.Namespace) -> object:
    workload = stress.Workload(args.seed, side_streams=2 if args.streams else 0)
    for turn in range(1, args.events + 1):
        workload.take_turn(filling=turn % 1000 < 700)
    return workload


def run_training(args: argparse.Namespace) -> object:
    layers = [torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        loss = model(torch.empty(8192, 1024, device="cuda")).sum()
        loss.backward()
        optimizer.step()
    return model, optimizer


def run_fragmentation(args: argparse.Namespace) -> object:
    """Small tensors pin large segments, until a request fails with most of the memory free."""
    kept: List[torch.Tensor] = []
    try:
        for size in range(200, 700, 100):
            batch = torch.empty(size * MIB, dtype=torch.uint8, device="cuda")
            del batch
            kept += [torch.empty(n * MIB, dtype=torch.uint8, device="cuda") for n in (size - 50,)]
            kept.append(torch.empty(49 * MIB - 512, dtype=torch.uint8, device="cuda"))
            del kept[-2]
    except torch.OutOfMemoryError as error:
        print(error)
    return kept


def run_private_pool(args: argparse.Namespace) -> object:
    """Requests alternate between the default pool and one such as a CUDA graph has."""
    pool, workload = torch.cuda.MemPool(), stress.Workload(args.seed, side_streams=0)
    for _ in range(args.events // 40):
        with torch.cuda.use_mem_pool(pool):
            for _ in range(10):
                workload.allocate(workload.streams[0])
        for _ in range(30):
            workload.take_turn(filling=False)
        torch.cuda.empty_cache()
    return pool, workload


WORKLOADS = {
    "stress": run_stress,
    "training": run_training,
    "fragmentation": run_fragmentation,
    "private-pool": run_private_pool,
}


def portable(path: str) -> str:
    _, found, rest = path.partition("/site-packages/")
    if found:
        return "site-packages/" + rest
    return "lib/python/" + Path(path).name if "/lib/python" in path else Path(path).name


def make_repeatable(snapshot: Snapshot) -> None:
    """Takes out this machine's paths, and replaces the clock by a count."""
    timed = [*snapshot["device_traces"][0], *snapshot["external_annotations"]]
    blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    for holder in [*timed, *blocks, *snapshot["segments"]]:
        for frame in holder.get("frames", []):
            if frame["filename"].startswith("/"):
                frame["filename"] = portable(frame["filename"])
    for count, entry in enumerate(sorted(timed, key=lambda entry: int(entry["time_us"]))):
        entry["time_us"] = count


def figures(snapshot: Snapshot) -> Dict[str, int]:
    stats = torch.cuda.memory_stats()
    actions = [entry["action"] for entry in snapshot["device_traces"][0]]
    return {
        "requests": actions.count("alloc") + actions.count("oom"),
        "ooms": actions.count("oom"),
        "allocated": stats["allocated_bytes.all.current"],
        "reserved": stats["reserved_bytes.all.current"],
        "peak_allocated": stats["allocated_bytes.all.peak"],
        "peak_reserved": stats["reserved_bytes.all.peak"],
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--streams", action="store_true", help="use two side streams")
    parser.add_argument("--fraction", type=float, help="for set_per_process_memory_fraction")
    parser.add_argument("--max-entries", type=int, default=1 << 30)
    parser.add_argument("--stacks", choices=["python", "all"], default="python")
    parser.add_argument("--out", required=True, help="NAME.pickle.gz; NAME.json is written too")
    return parser.parse_args()


def main() -> None:
    args = parse_options()
    torch.cuda.init()
    if args.fraction:
        torch.cuda.set_per_process_memory_fraction(args.fraction)
    torch.cuda.memory._record_memory_history(
        stacks=args.stacks, max_entries=args.max_entries, global_record_annotations=True
    )
    alive = WORKLOADS[args.workload](args)
    snapshot = torch.cuda.memory._snapshot()
    make_repeatable(snapshot)
    Path(args.out).write_bytes(gzip.compress(pickle.dumps(snapshot, 4), mtime=0))
    Path(args.out.replace(".pickle.gz", ".json")).write_text(json.dumps(figures(snapshot)) + "\n")
    os._exit(0 if alive else 1)  # skips PyTorch's slow teardown


if __name__ == "__main__":
    main()

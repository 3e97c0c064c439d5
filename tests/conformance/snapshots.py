#!/usr/bin/env python3
"""Holds `oomsim replay --check` against snapshots, as Python's own pickle reads them.

Each is also written again in every protocol, and by oomsim itself, and must give the same.

It agrees on these public snapshots from real GPUs, by GitHub repository and commit:

Wedsonlin/assignment2-systems    8630bcfe  results/medium_512_training_memory_snapshot.pickle
notHanmin/assignment2-systems    bbd29721  memory_snapshot_forward.pickle
silmont2000/assignment2-systems  133f0643  mem_snapshot.pickle
mryab/efficient-dl-systems       da9a8d45  week06_dl_arithmetic/seminar/cross_entropy/
                                           liger_ce_snapshot.pickle
"""
import argparse
import gzip
import io
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NoReturn

Figures = Dict[str, int]


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is no plain data")


def load(path: Path) -> Any:
    data = path.read_bytes()
    plain = gzip.decompress(data) if path.suffix == ".gz" else data
    return PlainUnpickler(io.BytesIO(plain)).load()


def expected(snapshot: Any) -> Figures:
    actions = [entry["action"] for trace in snapshot["device_traces"] for entry in trace]
    return {
        "checked": actions.count("alloc") + actions.count("oom"),
        "mismatches": 0,
        "allocated": sum(segment["allocated_size"] for segment in snapshot["segments"]),
        "reserved": sum(segment["total_size"] for segment in snapshot["segments"]),
    }


def replayed(oomsim: str, data: bytes, *options: str) -> Figures:
    command = [oomsim, "replay", "-", "--check", "--json", *options]
    ran = subprocess.run(command, input=data, capture_output=True)
    if ran.returncode > 1:
        sys.exit(ran.stderr.decode())
    answer = json.loads(ran.stdout)
    totals = {key: sum(rank[key] for rank in answer["ranks"]) for key in ("allocated", "reserved")}
    return {"checked": answer["checked"], "mismatches": answer["mismatches"], **totals}


def faults(oomsim: str, path: Path) -> List[str]:
    snapshot = load(path)
    wanted = expected(snapshot)
    with tempfile.TemporaryDirectory() as folder:
        ours = Path(folder) / "ours.pickle"
        got = {"as it is": replayed(oomsim, path.read_bytes(), "--snapshot", str(ours))}
        got["written by oomsim"] = expected(load(ours))
        got["written by oomsim and replayed"] = replayed(oomsim, ours.read_bytes())
    for protocol in range(2, 6):
        got[f"in protocol {protocol}"] = replayed(oomsim, pickle.dumps(snapshot, protocol))
    return [f"{how}: {got[how]}, not {wanted}" for how in got if got[how] != wanted]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oomsim")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.pickle*"))
    failed = 0
    for path in paths:
        found = faults(args.oomsim, path)
        print(f"{'FAIL' if found else 'ok  '} {path.name}", *found, sep="\n     ")
        failed += bool(found)
    print(f"{len(paths) - failed} passed, {failed} failed")
    return 1 if failed or not paths else 0


if __name__ == "__main__":
    sys.exit(main())

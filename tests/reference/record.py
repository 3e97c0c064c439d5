#!/usr/bin/env python3
"""Records the jobs in a list, each into its own file under a folder. README.md has the format."""
import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple

HERE = Path(__file__).resolve().parent
VARIABLES = {
    "capacity": "STANDIN_CAPACITY",
    "outside": "STANDIN_OUTSIDE",
    "addresses": "STANDIN_ADDRESSES",
    "alloc_conf": "PYTORCH_CUDA_ALLOC_CONF",
}


class Job(NamedTuple):
    file: str
    environment: Dict[str, str]
    command: List[str]


def parse_job(line: str) -> Job:
    file, torch, gpu, *words = shlex.split(line)
    environment = {}
    while "=" in words[0]:
        key, value = words.pop(0).split("=", 1)
        in_mib = key in ("capacity", "outside")
        environment[VARIABLES[key]] = str(int(value) << 20) if in_mib else value
    return Job(file, environment, [str(HERE / "run"), torch, gpu, str(HERE / words[0]), *words[1:]])


def read_jobs(path: Path) -> Iterator[Job]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            if line.strip() and not line.startswith("#"):
                yield parse_job(line)
        except (ValueError, LookupError):
            settings = "|".join(VARIABLES)
            sys.exit(f"{path}:{number}: not FILE TORCH GPU [{settings}=VALUE...] SCRIPT [ARG...]")


def record(job: Job, folder: Path) -> bool:
    out = folder / job.file
    out.parent.mkdir(parents=True, exist_ok=True)
    foreign = [*VARIABLES.values(), "PYTORCH_ALLOC_CONF"]  # the list alone says how a job runs
    inherited = {name: value for name, value in os.environ.items() if name not in foreign}
    command = [*job.command, "--out", str(out)]
    ran = subprocess.run(command, env={**inherited, **job.environment}, capture_output=True)
    if ran.returncode:
        print(f"{job.file}: failed\n{ran.stderr.decode()}", file=sys.stderr)
    else:
        print(f"{job.file}: {out.stat().st_size} bytes", flush=True)
    return not ran.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="just the files whose name holds one of these")
    args = parser.parse_args()
    jobs = [job for job in read_jobs(args.list) if any(t in job.file for t in args.only or [""])]
    if not jobs:
        sys.exit(f"{args.list}: no job matches")
    return 0 if all([record(job, args.folder) for job in jobs]) else 1


if __name__ == "__main__":
    sys.exit(main())

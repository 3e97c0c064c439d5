#!/usr/bin/env python3
"""Holds `oomsim explain` against collected messages: oom_messages.py OOMSIM SAMPLES.json

Each sample has a `text` and its `expected` figures. One with no figures isn't the allocator's.
Every sample is also tried as logs and pastes deform it, which must not change its figures.
"""
import json
import subprocess
import sys
import textwrap
from pathlib import Path

UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "GibB": 1 << 30}
NOT_AVAILABLE = "17179869184.00 GiB"
KEYS = {"cached": "reserved_unallocated"}


def cut_every(width, text):
    lines = text.split("\n")
    return "\n".join(line[at : at + width] for line in lines for at in range(0, len(line), width))


DEFORMATIONS = {
    "as it is": lambda text: text,
    "in JSON": lambda text: json.dumps({"log": text}),
    "in JSON twice": lambda text: json.dumps(json.dumps({"log": text})),
    "in repr": lambda text: repr(RuntimeError(text)),
    "with CRLF": lambda text: text.replace("\n", "\r\n"),
    "quoted": lambda text: textwrap.indent(textwrap.fill(text, 60), "> "),
    "with times": lambda text: textwrap.indent(textwrap.fill(text, 50), "2024-05-06 07:08:09 "),
    **{f"cut every {n}": lambda text, n=n: cut_every(n, text) for n in (61, 79, 80, 100, 120)},
}


def in_bytes(value):
    if isinstance(value, list):
        return [{key: in_bytes(item) for key, item in entry.items()} for entry in value]
    if value == NOT_AVAILABLE:
        return None
    if isinstance(value, str) and " " in value:
        number, unit = value.split()
        return int(float(number) * UNITS[unit] + 0.5)
    return value


def faults(oomsim, text, expected):
    ran = subprocess.run([oomsim, "explain", "--json"], input=text.encode(), capture_output=True)
    if ran.returncode:
        return [ran.stderr.decode()]
    messages = json.loads(ran.stdout)["messages"]
    wanted = [expected or {"cause": "outside_allocator"}, *expected.get("further", [])]
    if len(messages) != len(wanted):
        return [f"{len(messages)} messages, not {len(wanted)}"]
    return [
        f"{key} is {message[KEYS.get(key, key)]}, not {value}"
        for message, figures in zip(messages, wanted)
        for key, value in figures.items()
        if key != "further" and message[KEYS.get(key, key)] != in_bytes(value)
    ]


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    samples = json.loads(Path(sys.argv[2]).read_text())
    failed = set()
    for number, sample in enumerate(samples, 1):
        for name, deform in DEFORMATIONS.items():
            for fault in faults(sys.argv[1], deform(sample["text"]), sample["expected"]):
                print(f"FAIL sample {number}, {name}: {fault}")
                failed.add(number)
    print(f"{len(samples) - len(failed)} of {len(samples)} messages agree in every form")
    return 1 if failed or not samples else 0


if __name__ == "__main__":
    sys.exit(main())

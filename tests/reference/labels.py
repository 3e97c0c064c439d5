"""Names an allocation after the autograd node and the operators on its call stack."""
import re
from functools import lru_cache
from typing import List

import native

# Mangled namespaces, most specific first. The length of the name inside follows each.
NAMESPACES = (
    r"_ZN2at4_ops",
    r"_ZN5torch8autograd9generated",
    r"_ZN5torch8autograd",
    r"_ZN4c10d",
    r"_ZNK?2at6Tensor",
    r"_ZN2at",
)
NODES = re.compile("Backward|AccumulateGrad|InputBuffer")
PLUMBING = re.compile("^(native|cuda|detail|impl|meta|autocast|redispatch)$|Iterator|^composite")
ONLY_ALLOCATES = re.compile("empty|resize|new_empty|_to_copy|to_")


@lru_cache(maxsize=None)
def _name(frame: str) -> str:
    """The operator or autograd node that a return address lies in, or ''."""
    symbol = native.symbol_at(int(frame, 16))
    for namespace in NAMESPACES:
        found = re.match(namespace + r"(\d+)", symbol)
        if found:
            name = symbol[found.end() :][: int(found.group(1))]
            telling = NODES.search(name) if "autograd" in namespace else not PLUMBING.search(name)
            return name if telling else ""
    return ""


def _adds_to(outer: str, name: str) -> bool:
    return name != outer and (outer == "AccumulateGrad" or not ONLY_ALLOCATES.match(name))


def label(frames: List[str]) -> str:
    """Outermost first, as in AddmmBackward0/mm, without the calls that only allocate."""
    names: List[str] = []
    for name in filter(None, map(_name, reversed(frames))):
        if not names or _adds_to(names[-1], name):
            names.append(name)
    return "/".join(names[:3])

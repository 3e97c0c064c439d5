"""Tells the user where the script read a value that is only assumed."""
import os
import sys
from types import FrameType
from typing import Dict, List, Optional, Tuple

import torch

from .. import notes
from .contents import Basis

Place = Tuple[str, int]

MOST_PLACES = 20  # for each assumption

_ASSUMPTIONS = {
    Basis.RANDOM: "Random numbers are seeded, but aren't those that a GPU draws",
    Basis.TOKENS: "Tokens that the model chooses are assumed never to end the sequence",
    Basis.ROUTING: "Choices made from scores, such as routing to experts, are assumed to be even",
    Basis.WEIGHTS: "Values that depend on the weights are assumed to be 0, so nothing overflows",
    Basis.NOT_COMPUTED: "Integers from kernels that oomsim doesn't compute are assumed to be 0",
}
_LIBRARIES = tuple(
    os.path.dirname(file) + os.sep for file in (torch.__file__, os.path.dirname(__file__))
)
_places: Dict[Basis, List[Place]] = {basis: [] for basis in _ASSUMPTIONS}


def _caller() -> Optional[FrameType]:
    frame: Optional[FrameType] = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return frame


def _short_name(file: str) -> str:
    if "-packages" + os.sep in file:
        return file.split("-packages" + os.sep)[-1]
    return os.path.basename(file)


def _listed(places: List[Place]) -> str:
    """As in "a.py:3, 7, b.py:5". More places only add to its end, so the longer note replaces
    the shorter."""
    words = []
    for (before, _), (file, line) in zip([("", 0), *places], places[:MOST_PLACES]):
        place = str(line) if file == before else f"{_short_name(file)}:{line}"
        words.append(place if file else "PyTorch's backward pass")
    return ", ".join(words + ["and elsewhere"] * (len(places) > MOST_PLACES))


def read(basis: Basis) -> None:
    places = _places.get(basis)
    if places is None or len(places) > MOST_PLACES:
        return
    frame = _caller()
    place = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
    if place not in places:
        places.append(place)
        notes.add(f"{_ASSUMPTIONS[basis]}; they were read at {_listed(places)}.")

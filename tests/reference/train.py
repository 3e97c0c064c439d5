"""Trains a network on the stand-in, in the order Hugging Face's Trainer does, and records it."""
import os
import sys
from typing import List

import torch
import transformers

import recorder
from training.loop import train
from training.networks import NETWORKS
from training.options import parse_options


def words_without_out() -> List[str]:
    """The options as given, which `oomsim run train` takes too."""
    words = sys.argv[1:]
    place = words.index("--out")
    return words[:place] + words[place + 2 :]


def print_peaks() -> None:
    allocated, reserved = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    print(f"peak allocated {allocated / 2**30:.2f} GiB reserved {reserved / 2**30:.2f} GiB")


def main() -> None:
    args = parse_options(__doc__)
    about = dict(transformers=transformers.__version__, gpu=os.environ["STANDIN_GPU"])
    about["scenario"] = NETWORKS[args.model].scenario
    kept: List[object] = []  # the trace ends before the teardown
    with recorder.recording(args.out, **about, train=words_without_out()):
        try:
            kept.append(train(args))
        except RuntimeError as error:
            print(recorder.out_of_memory(error))
            kept.append(error)  # its traceback holds the frames, and they the tensors
    print_peaks()
    sys.stdout.flush()
    os._exit(0)  # skips PyTorch's slow teardown


if __name__ == "__main__":
    main()

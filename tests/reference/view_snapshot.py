"""Gives a snapshot to each function of torch.cuda._memory_viz, which asserts that sizes add up."""
import pickle
import sys
from pathlib import Path

from torch.cuda import _memory_viz as viz


def main() -> None:
    snapshot = pickle.loads(Path(sys.argv[1]).read_bytes())
    print(viz.segsum(snapshot).split("Legend")[0].splitlines()[-5:])
    print("trace:", len(viz.trace(snapshot).splitlines()), "lines")
    for view in (viz.segments, viz.memory):
        print(f"{view.__name__}:", len(view(snapshot, format_flamegraph=str.splitlines)), "stacks")
    for page in (viz.trace_plot, viz.segment_plot):
        print(f"{page.__name__}:", len(page(snapshot)), "characters")


if __name__ == "__main__":
    main()

"""Checks weft's results against NumPy, and times NumPy on one core: with_numpy.py FOLDER.

with_python.py describes the folder's files. Where NumPy has two spellings, the time is that of the quicker one.
"""

import functools
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
from with_python import best_times, check, read_arrays

SPELLINGS = {
    "compress": [np.compress, lambda mask, x: x[mask]],
    "median": [functools.partial(np.median, axis=-1)],
    "interp": [np.interp],
}


def time_function(path):
    inputs, outputs = read_arrays(path)
    calls = {f: functools.partial(f, *inputs) for f in SPELLINGS[path.stem.split("_")[0]]}
    for call in calls.values():
        check(path.stem, call(), outputs)
    return min(best_times(calls, turns=5).values())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    lines = [f"{path.stem} NumPy {time_function(path)}\n" for path in sorted(folder.glob("*.arrays"))]
    (folder / "times").write_text("".join(lines))

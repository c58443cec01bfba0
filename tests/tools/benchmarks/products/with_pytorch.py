"""Checks weft's narrow products against PyTorch, and times PyTorch on one core: with_pytorch.py FOLDER.

with_python.py describes the folder's files. PyTorch rounds a product of bfloat16 to that type, where weft keeps floats.
"""

import functools
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import torch
from with_python import best_times, read_arrays


def time_product(path):
    (a, b), (ours,) = (map(torch.from_numpy, arrays) for arrays in read_arrays(path))
    if path.stem.endswith("_transposed"):
        b = b.T
    if a.dtype == torch.int8:
        call = functools.partial(torch._int_mm, a, b, out=torch.empty_like(ours))
        assert torch.equal(call(), ours), path.stem
    else:
        a, b = a.view(torch.bfloat16), b.view(torch.bfloat16)
        call = functools.partial(torch.mm, a, b, out=torch.empty_like(ours, dtype=torch.bfloat16))
        torch.testing.assert_close(call().float(), ours, rtol=1e-2, atol=1e-2 * float(ours.abs().mean()))
    return best_times({path.stem: call}, turns=4)[path.stem]


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    lines = [f"{path.stem} PyTorch {time_product(path)}\n" for path in sorted(folder.glob("*.arrays"))]
    (folder / "times").write_text("".join(lines))

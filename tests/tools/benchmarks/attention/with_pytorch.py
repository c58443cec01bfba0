"""Checks weft's attention against PyTorch, and times PyTorch on one core: with_pytorch.py FOLDER.

with_python.py describes the folder's files. PyTorch gets its operands in its own layout, with the heads first.
"""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import torch
from with_python import best_times, read_arrays


def time_attention(path):
    kind = path.stem.split("_")[0]

    def by_head(array):
        x = torch.from_numpy(array)
        return (x if kind == "formula" else x.transpose(0, 1)).contiguous()[None]

    inputs, ours = ([by_head(array) for array in arrays] for arrays in read_arrays(path))
    for x in inputs:
        x.requires_grad_(kind == "gradient")

    def call():
        y = torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=kind != "formula")
        return torch.autograd.grad(y.norm(), inputs) if kind == "gradient" else [y]

    for theirs, own in zip(call(), ours, strict=True):
        torch.testing.assert_close(theirs, own, rtol=1e-3, atol=1e-3 * float(own.abs().mean()))
    return best_times({path.stem: call}, turns=4)[path.stem]


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    lines = [f"{path.stem} PyTorch {time_attention(path)}\n" for path in sorted(folder.glob("*.arrays"))]
    (folder / "times").write_text("".join(lines))

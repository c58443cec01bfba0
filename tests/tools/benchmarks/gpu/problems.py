"""The sizes of the GPU benchmark. Run as problems.py LIBRARY, it has weft compile the kernels for each, and run none."""

import ctypes
import sys
from typing import NamedTuple


class Input(NamedTuple):
    shape: tuple[int, ...]
    kind: str = "normal"  # or positive, mask, one_hot, bfloat16, or rows of the first input
    scale: float = 1


class Problem(NamedTuple):
    name: str
    inputs: list[Input]
    passes: int = 0  # If memory bounds it: how often it must read its inputs.


def normal(*shape, scale=1):
    return Input(shape, scale=scale)


TOKENS = normal(131072, 768)
WEIGHTS = normal(1 << 25)
PROJECTION = normal(384, 384, scale=0.05)

WORKLOADS = [
    Problem("bias_gelu", [TOKENS, normal(768)], 1),
    Problem("softmax", [TOKENS], 1),
    Problem("add_layer_norm", [TOKENS, TOKENS, normal(768), normal(768)], 1),
    Problem("adam", [WEIGHTS, WEIGHTS, Input(WEIGHTS.shape, "positive"), WEIGHTS], 1),
    Problem(
        "masked_mean", [Input((16384, 8192), "positive"), Input((16384, 8192), "mask"), Input((8192,), "positive")], 1
    ),
    Problem("balance", [normal(524288, 16), Input((524288, 16, 16), "positive")], 1),
    Problem("stencil", [normal(8194, 8194)], 1),
    Problem("nbody", [normal(3, 16384), Input((16384,), "positive")]),
    Problem("column_stats", [normal(2097152, 60)], 2),
    Problem(
        "mlp_latency",
        [normal(1, 32), normal(32, 64), normal(64), normal(64, 64), normal(64), normal(64, 10), normal(10)],
    ),
    Problem(
        "train_step",
        [
            normal(784, 256, scale=0.05),
            normal(256),
            normal(256, 10, scale=0.05),
            normal(10),
            normal(32768, 784),
            Input((32768, 10), "one_hot"),
        ],
    ),
    Problem(
        "encoder_layer",
        [
            normal(4096, 384),
            *[PROJECTION] * 4,
            normal(384, 1536, scale=0.05),
            normal(1536, 384, scale=0.03),
            normal(384),
            normal(384),
        ],
    ),
]

# Plain operations on awkward shapes.
OPERATIONS = [
    Problem("affine", [normal(100_000_001)], 1),
    Problem("affine_bfloat16", [Input((1 << 28,), "bfloat16")], 1),
    Problem("softmax", [normal(10_000_000, 10)], 1),
    Problem("softmax", [normal(100_001, 1001)], 1),
    Problem("softmax", [normal(8192, 16384)], 1),
    Problem("softmax", [normal(2048, 50257)], 1),
    Problem("row_sum", [normal(16384, 8192)], 1),
    Problem("row_sum", [normal(40_000_000, 3)], 1),
    Problem("row_sum", [normal(3, 40_000_000)], 1),
    Problem("column_sum", [normal(16384, 8192)], 1),
    Problem("column_sum", [normal(40_000_000, 3)], 1),
    Problem("transpose", [normal(8192, 8192)], 1),
    Problem("transpose", [normal(8191, 8193)], 1),
    Problem("gather", [TOKENS, Input((131072,), "rows")], 1),
    Problem("scatter_add", [normal(50000, 768), Input((65536,), "rows"), normal(65536, 768)]),
    Problem("cumsum", [normal(16384, 4096)], 1),
    Problem("cumsum", [normal(1, 1 << 26)], 1),
    Problem("sort", [normal(16384, 1024)]),
    Problem("sort", [normal(1, 1 << 24)]),
    Problem("top_10", [normal(1024, 50257)]),
    Problem("cross_entropy_gradient", [normal(8192, 16384), Input((8192,), "rows")], 1),
    Problem("spectrum", [normal(65536, 1024)]),
    Problem("product_bfloat16", [Input((8192, 8192), "bfloat16")] * 2),
]

SMALL = Problem("affine", [normal(1024)])

if __name__ == "__main__":
    rehearse = ctypes.CDLL(sys.argv[1]).weft_rehearse
    rehearse.restype = ctypes.c_bool
    for name, inputs, _ in [*WORKLOADS, *OPERATIONS, SMALL]:
        extents = [extent for x in inputs for extent in x.shape]
        if not rehearse(name.encode(), (ctypes.c_int64 * len(extents))(*extents)):
            sys.exit(1)

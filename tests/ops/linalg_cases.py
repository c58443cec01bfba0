"""NumPy's and SciPy's answers for products, convolutions, pooling and the solvers."""

from functools import partial
from typing import Any

import numpy as np
from fixture import Array, Cases
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import correlate

TYPES = [np.int8, np.int64, np.float16, np.float32, np.float64]
FLOATS = [np.float16, np.float32, np.float64]

# On operands of the shapes (n, n), (n, m) and (b, n, m).
EINSUMS = [
    ("ii", 0),
    ("ii->i", 0),
    ("ba", 1),
    ("bij->j", 2),
    ("ij,jk", 0, 1),
    ("ij,jk->ki", 0, 1),
    ("ij, ij ->", 1, 1),
    ("ii,bik->kb", 0, 2),
    ("bij,bkj->bik", 2, 2),
    ("bij,cij->cb", 2, 2),
    ("...j,kj", 2, 1),
    ("i...,...->...i", 2, 1),
    ("ij,kl->ikj", 0, 1),
    ("bij,ik,kj->b", 2, 0, 1),
]


def margins(x: Array, spans: Any, strides: Any, same: bool) -> list[tuple[int, int]]:
    """TensorFlow's rule."""
    totals = [
        same * max(span - (n % stride or stride), 0)
        for n, span, stride in zip(x.shape[1:], spans, strides, strict=False)
    ]
    return [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)]


def conv2d(
    x: Array,
    kernel: Array,
    strides: Any = (1, 1),
    dilation: Any = (1, 1),
    same: bool = False,
) -> Array:
    spans = [(n - 1) * d + 1 for n, d in zip(kernel.shape, dilation, strict=False)]
    spread = np.zeros((*spans, *kernel.shape[2:]), kernel.dtype)
    spread[:: dilation[0], :: dilation[1]] = kernel
    padded = np.pad(x, margins(x, spans, strides, same))
    maps = [correlate(padded, spread[None, ..., f], "valid", "direct") for f in range(kernel.shape[-1])]
    return np.concatenate(maps, -1)[:, :: strides[0], :: strides[1]]


def convolutions(x: Array, kernel: Array) -> tuple[Array, ...]:
    return (
        conv2d(x, kernel),
        conv2d(x, kernel, same=True),
        conv2d(x, kernel, strides=(2, 3), same=True),
        conv2d(x, kernel, strides=(2, 2), dilation=(1, 2)),
        conv2d(x[:, :1], kernel[:1], dilation=(1, 3), same=True)[:, 0],
    )


def pool(x: Array, mean: bool, size: Any, strides: Any, same: bool = False) -> Array:
    padded = np.pad(x.astype(np.float64), margins(x, size, strides, same), constant_values=np.nan)
    windows = sliding_window_view(padded, size, (1, 2))[:, :: strides[0], :: strides[1]]
    return np.asarray(np.nanmean(windows, (4, 5)) if mean else np.nanmax(windows, (4, 5))).astype(x.dtype)


def pools(mean: bool, x: Array) -> tuple[Array, ...]:
    line = pool(x[:, :1], mean, (1, 4), (1, 1), True)[:, 0]
    return pool(x, mean, (2, 2), (2, 2)), pool(x, mean, (3, 2), (2, 2), True), line


def add_products(cases: Cases) -> None:
    def products(a: Array, b: Array) -> tuple[Array, ...]:
        return a @ b, b.T @ a.T, a[::-1, ::2] @ b[::2]

    def batches(a: Array, b: Array) -> tuple[Array, ...]:
        return (
            a @ b,
            a @ b[0],
            a[0] @ b,
            a[:, None] @ b,
            a[0, 0] @ b,
            a @ b[0, :, 0],
            a[0, 0] @ b[0, :, 0],
        )

    def einsums(*operands: Array) -> list[Array]:
        return [np.einsum(spec, *(operands[i] for i in which)) for spec, *which in EINSUMS]  # type: ignore[call-overload]

    for t in TYPES:
        for m, k, n in [
            (0, 2, 3),
            (2, 0, 3),
            (2, 3, 0),
            (1, 1, 1),
            (3, 4, 2),
            (7, 9, 17),
        ]:
            cases.add(
                "matmul",
                products,
                cases.random(t, m, k),
                cases.random(t, k, n),
                ulps=4,
                floor=16,
            )
        for b, m, k, n in [(1, 1, 1, 1), (2, 3, 5, 9)]:
            cases.add(
                "matmul_batches",
                batches,
                cases.random(t, b, m, k),
                cases.random(t, b, k, n),
                ulps=4,
                floor=16,
            )
        for b, n, m in [(0, 2, 3), (2, 0, 1), (1, 1, 1), (2, 3, 5)]:
            operands = (
                cases.random(t, n, n),
                cases.random(t, n, m),
                cases.random(t, b, n, m),
            )
            cases.add("einsum", einsums, *operands, ulps=8, floor=64)
    a, b = cases.random(np.float32, 101, 5), cases.random(np.float32, 5, 9)
    cases.add("matmul", products, a, b, ulps=4, floor=16)
    cases.add("matmul", products, np.int8([[100, 100]]), np.int8([[3], [2]]))
    cases.add(
        "matmul",
        products,
        np.float32([[0, 1], [np.nan, 1], [1, 1]]),
        np.float32([[np.inf, 1], [1, 1]]),
    )
    cases.error(
        "matmul",
        "matmul: shapes (5, 9) and (5, 9) differ along the axis to sum over",
        b,
        b,
    )
    cases.error(
        "matmul_batches",
        "batch axes of shapes (1, 9, 5) and (2, 5, 9)",
        b.T[None],
        np.stack([b, b]),
    )
    cases.add(
        "einsum_edges",
        lambda x, y: (
            np.einsum("ij,ij->j", x[:1], y),
            np.einsum(",ij", 2, x),
            np.einsum("iii->i", y[:, None] * x[:, :, None]),
        ),
        b[:, :5],
        b[:, 4:],
        ulps=4,
        floor=16,
    )
    cases.error("einsum_edges", "einsum: shapes", b[:, :5], b[:, :4])


def add_windows(cases: Cases) -> None:
    for t in [np.int64, *FLOATS]:
        for image, kernel in [
            ((1, 1, 1, 1), (1, 1, 1, 1)),
            ((2, 5, 6, 2), (2, 3, 2, 3)),
        ]:
            cases.add(
                "conv",
                convolutions,
                cases.random(t, *image),
                cases.random(t, *kernel),
                ulps=4,
                floor=32,
            )
        for image in [(0, 2, 2, 1), (1, 2, 3, 1), (2, 5, 4, 3)]:
            x = cases.random(t, *image)
            cases.add("max_pool", partial(pools, False), x)
            if t in FLOATS:
                cases.add("avg_pool", partial(pools, True), x, ulps=2, floor=4)
    x, k = cases.random(np.float32, 1, 11, 11, 1), cases.random(np.float32, 3, 3, 1, 2)
    cases.add("conv", convolutions, x, k, ulps=4, floor=32)
    cases.error(
        "conv",
        "conv2d: shape (1, 2, 11, 1) has no room for a window of shape (3, 3)",
        x[:, :2],
        k,
    )
    cases.error(
        "conv",
        "(1, 11, 11, 1) and a kernel of shape (3, 3, 2, 1) differ in their channels",
        x,
        k.swapaxes(2, 3),
    )
    cases.error("conv", "the window's shape (0, 3) is empty", x, k[:0])
    cases.error("max_pool", "max_pool2d: shape (1, 1, 11, 1) has no room", x[:, :1])


def add_solvers(cases: Cases) -> None:
    def solutions(a: Array, b: Array) -> tuple[Array, ...]:
        return np.linalg.solve(a, b), np.linalg.solve(a, b[:, 0]), np.linalg.inv(a)

    for t in FLOATS:
        for count, n in [(0, 2), (2, 0), (1, 1), (3, 3), (1, 9)]:
            noise = cases.random(np.float64, count, n, n, low=-0.3, high=0.3)
            dominant = noise + 2 * np.eye(n)
            shuffled = np.roll(dominant, 1, 1).astype(t)  # so that it takes pivoting
            cases.add("solve", solutions, shuffled, cases.random(t, n, 2), ulps=8, floor=2)
            cases.add("det", np.linalg.det, shuffled, ulps=16)
            cases.add("cholesky", np.linalg.cholesky, dominant.astype(t), ulps=4, floor=1)
    singular = np.float32([[[1, 0], [0, 1]], [[1, 2], [2, 4]]])
    cases.add("det", np.linalg.det, singular)
    cases.add(
        "det",
        np.linalg.det,
        np.diag(np.float32([1e30, 1e30, 1e-30, -1e-30]))[None],
        ulps=2,
    )
    cases.add("det", np.linalg.det, np.float32([[[1, 1], [np.nan, 1]], [[np.nan, 1], [2, 1]]]))
    cases.error(
        "solve",
        "matrix 1 of the batch of shape (2, 2, 2) is singular",
        singular,
        singular[0],
    )
    cases.error(
        "solve",
        "solve: matrices of shape (1, 2, 2) do not fit a right-hand side of shape (1",
        singular[:1],
        singular[0, :1],
    )
    cases.error("det", "det: shape (2, 1, 2) is not square", singular[:, :1])
    cases.error(
        "cholesky",
        "cholesky: matrix 1 of the batch of shape (2, 2, 2) is not positive definite",
        singular,
    )


def add_cases(cases: Cases) -> None:
    add_products(cases)
    add_windows(cases)
    add_solvers(cases)

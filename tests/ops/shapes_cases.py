"""NumPy's answers for the operations that move, join, select and order elements."""

from collections.abc import Callable
from typing import Any

import numpy as np
from fixture import ALL, Array, Cases, is_float, special

# Moving an element depends only on its width, and on whether it is a mask.
WIDTHS = [np.bool_, np.int8, np.float16, np.float32, np.int64]
SUMMED = [np.int8, np.uint8, np.float16, np.float32, np.float64]
MATRICES = [(0, 3), (2, 0), (1, 1), (3, 7), (2, 8), (2, 17), (9, 2)]


def slices(x: Array) -> tuple[Array, ...]:
    return (
        x[1:],
        x[:, :-2],
        x[::-1, 1::3],
        x[-100:100, 5:-100:-2],
        x[:, 3:1],
        x[:-1:2, -3::-1],
    )


def axes(x: Array) -> tuple[Array, ...]:
    spread = np.broadcast_to(x, (2, *x.shape))
    return (
        x.T,
        spread.transpose(1, 0, 2),
        x.T.reshape(-1),
        x[None, :, :, None],
        np.flip(x),
        np.flip(x, -1),
        x,
    )


def joins(x: Array, y: Array) -> tuple[Array, ...]:
    stacks = [np.stack([x, y], axis) for axis in (0, 1, -1)]
    return *stacks, np.concatenate([x, y[1:], x]), np.concatenate([x[:, ::2], y], -1)


def replaced(x: Array, where: Any, values: Any) -> Array:
    result = x.copy()
    result[where] = values
    return result


def added(x: Array, where: Any, values: Any) -> Array:
    result = x.copy()
    np.add.at(result, where, values)
    return result


def top_k(x: Array, k: int, axis: int) -> tuple[Array, Array]:
    """Falling order, in which the first of equal elements comes first."""
    backwards = np.argsort(np.flip(x, axis), axis, kind="stable")
    positions = np.take(x.shape[axis] - 1 - np.flip(backwards, axis), np.arange(k), axis)
    return np.take_along_axis(x, positions, axis), positions


def segments(x: Array, ids: Array, count: Array) -> tuple[Array, ...]:
    ends = (-np.inf, np.inf) if is_float(x.dtype) else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    rules: list[Callable[[Array], Array]] = [
        lambda rows: rows.sum(0),
        lambda rows: rows.sum(0) / np.float64(len(rows)),
        lambda rows: rows.max(0, initial=ends[0]),
        lambda rows: rows.min(0, initial=ends[1]),
    ]
    return tuple(np.stack([rule(x[ids == s]) for s in range(count)]) for rule in rules)


def add_moves(cases: Cases) -> None:
    for t in WIDTHS:
        for shape in MATRICES:
            x, y = (cases.random(t, *shape, low=-99, high=99) for _ in range(2))
            cases.add("slices", slices, x)
            cases.add("axes", axes, x)
            cases.add("joins", joins, x, y)
            cases.add(
                "split_at",
                lambda x: (
                    *np.split(x, [1, -2, 50], 1),
                    *np.split(np.tile(x, (2, 1)), 2),
                ),
                x,
            )
            cases.add(
                "tile",
                lambda x, n: (
                    np.tile(x, 2),
                    np.tile(x, (n, 1)),
                    np.tile(x[:1], (2, 1, n)),
                ),
                x,
                shape[0] % 3,
            )
            cases.add(
                "pad",
                lambda x: (
                    np.pad(x, 1),
                    np.pad(x, ((0, 2), (3, 0)), constant_values=1),
                ),
                x,
            )
            cases.add(
                "update_slice",
                lambda x, y: (
                    replaced(x, np.s_[1:, ::-2], y[1:, ::2]),
                    replaced(x, np.s_[:, :-1], 1),
                ),
                x,
                y,
            )
            for shift in (-1, 10):
                cases.add("roll", lambda x, n: (np.roll(x, n, 0), np.roll(x, n, 1)), x, shift)

    x = cases.random(np.float32, 3, 5)
    for i in (-9, -5, -1, 0, 2, 5, 9):
        for j in (-9, -2, 0, 3, 9):
            cases.add(
                "ranges",
                lambda x, i, j: (
                    x[:, i:j],
                    x[:, i:j:-2],
                    replaced(x, np.s_[:, i:j], 7),
                ),
                x,
                i,
                j,
            )
    modes: list[Any] = ["constant", "edge", "reflect", "symmetric", "wrap"]
    for shape in [(1, 1), (2, 3), (1, 9)]:
        for i, j in [(0, 0), (1, 2), (7, 0)]:
            y = cases.random(np.float32, *shape)
            cases.add(
                "pad_modes",
                lambda x, i, j: [np.pad(x, ((1, 0), (i, j)), mode) for mode in modes],
                y,
                i,
                j,
            )
    deep = cases.random(np.int8, 2, 2, 2, 2, 2)
    cases.add("tile_deep", lambda x: np.tile(x, (2, 2, 2, 2, 2)), deep)

    cases.error("joins", "stack: shapes (3, 5) and (3, 4) differ", x, x[:, 1:])
    cases.error("concat", "concat: shapes (3, 5) and (2, 4) differ along an axis", x, x[1:, 1:])
    cases.add("concat", lambda x, y: np.concatenate([x, y]), x, x[1:])
    cases.error("tile", "tile: the repeats (-1, 1) must not be negative", x, -1)
    cases.error("pad_modes", "pad: the width -1 is negative", x, -1, 0)
    cases.error("pad_modes", "pad: shape (0, 5) is empty along an axis", x[:0], 1, 1)
    cases.error(
        "update_slice",
        "update_slice: values of shape (2, 2) do not broadcast to (2, 3)",
        x,
        x[:, :4],
    )
    cases.add("split", lambda x: [part[0] for part in np.split(x, 3)], x)
    cases.error("split", "split: shape (2, 5) does not divide into 3 equal parts", x[1:])
    cases.error("split", "squeeze: shape (2, 5) is not 1", np.tile(x, (2, 1)))


def add_lookups(cases: Cases) -> None:
    def gathers(x: Array, i: Array) -> tuple[Array, ...]:
        return (
            np.take(x, i, 0),
            np.take(x, i, 1),
            np.take(x, np.stack([i, i[::-1]]), -1),
            np.take(x, -1, 1),
        )

    def scatters(x: Array, i: Array) -> tuple[Array, ...]:
        return (
            added(x, i, x[i]),
            added(x, np.s_[:, i], 1),
            added(x, np.stack([i, i]), x[0]),
        )

    def along(x: Array, i: Array) -> tuple[Array, ...]:
        return (
            np.take_along_axis(x, i[None], 1),
            np.take_along_axis(x, i[:, None], 0),
            np.take_along_axis(x[:1], i[:, None], 1),
        )

    for count in (0, 1, 9):
        i = cases.random(np.int32, count, low=-3, high=3)
        for t in WIDTHS:
            x = cases.random(t, 3, 9, low=-99, high=99)
            cases.add("gather", gathers, x, i)
            cases.add("take_along_axis", along, x, i)
        for t in SUMMED:
            cases.add(
                "scatter_add",
                scatters,
                cases.random(t, 3, 9, low=-99, high=99),
                i,
                ulps=4,
                floor=99,
            )
    x = cases.random(np.float32, 3, 9)
    for name in ("gather", "scatter_add", "take_along_axis"):
        for index in (3, -4):
            cases.error(name, f"index {index} is out of range", x, np.int32([0] * 8 + [index]))
    for t in ALL[1:9]:
        cases.add("index_types", lambda i, x: x[i], np.array([2, 0, 1], t), x)
        cases.error("index_types", "out of range", np.array([np.iinfo(t).max], t), x)

    for t in SUMMED:
        for rows, width in [(0, 2), (1, 1), (11, 9), (4, 0)]:
            x = cases.random(t, rows, width, low=-99, high=99)
            cases.add(
                "segments",
                segments,
                x,
                cases.random(np.int32, rows, low=0, high=3),
                4,
                ulps=1,
            )
    ids = np.int32([1, 1, 0])
    x = np.float32([[np.nan, 1, np.inf], [2, np.nan, -np.inf], [-1, -2, -np.inf]])
    cases.add("segments", segments, x, ids, 2)
    cases.error("segments", "id -1 is out of range for 2 segments", x, ids - 1, 2)
    cases.error("segments", "id 1 is out of range for 1 segments", x, ids, 1)
    cases.error(
        "segments",
        "shape (3, 3) need one id for each row, but the ids have shape (2)",
        x,
        ids[1:],
        2,
    )


def add_orders(cases: Cases) -> None:
    def orders(x: Array) -> tuple[Array, ...]:
        return (
            np.sort(x, kind="stable"),
            np.argsort(x, kind="stable"),
            np.argsort(x, 0, kind="stable"),
        )

    for t in ALL:
        # Long lines take the radix sort, and the special values repeat so that stability shows.
        long = np.concatenate([cases.random(t, 70, low=-1e4, high=1e4), cases.rng.choice(special(t), 30)])
        cases.rng.shuffle(long)
        for x in (
            long[None],
            long[:30].reshape(3, 10),
            long[:0].reshape(0, 2),
            long[:1, None],
        ):
            cases.add("sort", orders, x)
        for k in (0, 1, 7, 50):
            cases.add(
                "top_k",
                lambda x, k: (*top_k(x, k, -1), *top_k(x[:, :3], 1, 0)),
                long.reshape(2, 50),
                k,
            )
    rising = np.arange(40, dtype=np.float32)[None]
    cases.add("top_k", lambda x, k: (*top_k(x, k, -1), *top_k(x[:, :3], 1, 0)), rising, 3)
    cases.error(
        "top_k",
        "top_k: cannot take 41 elements along an axis of shape (1, 40)",
        rising,
        41,
    )
    cases.error("top_k", "top_k: cannot take -1 elements", rising, -1)

    def sums(x: Array) -> tuple[Array, ...]:
        return np.cumsum(x, 0), np.cumsum(x, -1), np.cumsum(x)

    for t in [np.bool_, *SUMMED]:
        for shape in [(0, 3), (2, 0), (1, 1), (3, 19)]:
            cases.add(
                "cumsum",
                sums,
                cases.random(t, *shape, low=-99, high=99),
                ulps=2,
                floor=400 * (t == np.float64),
            )
    for t in (np.float32, np.float64):
        cases.add(
            "cumsum",
            sums,
            np.array([[-0.0, 1, np.inf, 1], [-0.0, np.nan, -np.inf, 2]], t),
        )


def add_cases(cases: Cases) -> None:
    add_moves(cases)
    add_lookups(cases)
    add_orders(cases)

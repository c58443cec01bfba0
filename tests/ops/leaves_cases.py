"""Tensors that are made from a shape and a few numbers."""

import numpy as np
from fixture import ALL, FLOATS, INTEGERS, Cases


def add_cases(cases: Cases) -> None:
    for t in ALL:
        for rows in [0, 3]:
            x, value = cases.random(t, rows, 2), cases.random(t, 2)
            cases.add(
                "fill",
                lambda x, v: (
                    *(np.zeros_like(x), np.ones_like(x), np.full_like(x, v), np.ones_like(x, np.int16)),
                    *(np.zeros(2, x.dtype), np.ones((len(x), 3), x.dtype), np.full((len(x), 2), v)),
                    *(np.eye(2, dtype=x.dtype), np.eye(len(x), dtype=x.dtype), np.eye(len(x), 4, dtype=x.dtype)),
                ),
                x,
                value,
            )

    for bounds in [(0, 5, 1), (3, 20, 4), (3, 19, 4), (5, -6, -3), (5, 2, 1), (2, 5, -1), (0, 0, 1)]:
        cases.add("arange", np.arange, *map(np.int64, bounds))
        cases.add(
            "arange_constant_step",
            lambda a, b: (np.arange(b), np.arange(a, b), np.arange(a, b, 4), np.arange(a, b, -3)),
            *map(np.int64, bounds[:2]),
        )
    for reals in [(0, 1, 0.1), (1, -1, -0.25), (0.5, 0.25, 1), (-1, 2.01, 0.5)]:
        cases.add("arange", np.arange, *map(np.float64, reals), ulps=2, floor=1)
    cases.error("arange", "arange: the step must not be 0", *map(np.int64, (0, 5, 0)))
    for bad in [(0, 5, 0), (0, np.inf, 1), (np.nan, 1, 1)]:
        cases.error("arange", "arange: the bounds and the step must be finite", *map(np.float64, bad))

    for t in FLOATS:
        for count in [0, 1, 2, 11]:
            ends = np.array([-1.5, 0.3], t)
            cases.add(
                "linspace",
                lambda a, b, n: (np.linspace(a, b, n), np.linspace(b, a, 4)),
                *ends,
                np.int32(count),
                ulps=2,
                floor=1,
            )
        cases.error("linspace", "shape (-1) has a negative extent", *ends, np.int32(-1))

    for t in INTEGERS:
        cases.add(
            "one_hot",
            lambda i, n: ((i[..., None] == np.arange(3)).astype(np.float32), i[..., None] == np.arange(n)),
            cases.random(t, 2, 4, low=-1, high=5),
            np.int32(4),
        )

"""Reductions and normalisations, over each choice of axes."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.special as sp
from fixture import ALL, FLOATS, Array, Cases, is_float


def real(x: Array) -> Array:
    return x.astype(np.float64)


def norm(x: Array, **axes: Any) -> Array:
    return np.hypot.reduce(
        np.hypot(real(x), 0).reshape(-1) if axes.get("axis") is None else abs(real(x)), **{"axis": 0, **axes}
    )


def logsumexp(x: Array, **axes: Any) -> Array:
    return np.logaddexp.reduce(real(x), **{"axis": None, **axes})


def over_axes(function: Callable[..., Any], x: Array) -> tuple[Array, ...]:
    return function(x), function(x, axis=0), function(x, axis=-1, keepdims=True)


def layer_norm(x: Array, scale: Any = 1, offset: Any = 0, epsilon: Any = 1e-5, axis: Any = -1) -> Array:
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon) * scale + offset


def rms_norm(x: Array, scale: Any = 1, epsilon: Any = 1e-5, axis: Any = -1) -> Array:
    return x / np.sqrt(np.mean(x * x, axis, keepdims=True) + epsilon) * scale


# The function, and the tolerance as `ulps` and `floor`.
TOTAL = {
    "sum": (np.sum, 4, 8),
    "prod": (np.prod, 16, 0),
    "mean": (np.mean, 4, 1),
    "any": (np.any, 0, 0),
    "all": (np.all, 0, 0),
    "variance": (np.var, 8, 0),
    "stddev": (np.std, 8, 0),
    "norm": (norm, 8, 0),
    "logsumexp": (logsumexp, 8, 1),
}
EXTREMA = {"max": np.max, "min": np.min, "argmax": np.argmax, "argmin": np.argmin}


def add_cases(cases: Cases) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's remarks on empty axes
    inf, nan = np.inf, np.nan
    for t in ALL:
        inputs = [cases.random(t, *cases.rng.integers([2, 5], [5, 12]), low=-3, high=3)]
        if is_float(t):
            inputs.append(np.array([[-inf, -inf, -inf], [0, -inf, 1], [inf, 2, inf], [3, nan, nan]], t))
        elif t != np.bool_:
            inputs.append(np.array([[np.iinfo(t).max // 2, np.iinfo(t).max, 3]], t))
        empty = np.zeros((0, 2), t)
        for name, (function, ulps, floor) in TOTAL.items():
            for x in [*inputs, empty]:
                if name == "norm" and np.isnan(x).any():
                    x = x[:3]  # hypot lets an infinity hide a NaN
                cases.add(name, partial(over_axes, function), x, ulps=ulps, floor=floor)
        for name, extremum in EXTREMA.items():
            for x in inputs:
                cases.add(name, partial(over_axes, extremum), x)
            cases.error(name, f"{name}: shape (0, 2) is empty", empty)

    for t, size in [(np.float32, 1e37), (np.float32, 1e-41), (np.float64, 1e307), (np.float64, 1e-310)]:
        cases.add("norm", partial(over_axes, norm), np.array([[3, -4], [0, 0]], t) * t(size), ulps=2)

    for t in FLOATS:
        cube = cases.random(t, 2, 3, 5)
        cases.add("outer_axes", lambda x: [f(x, axis=(0, 2)) for f in (np.prod, np.var, sp.logsumexp)], cube, ulps=8)
        for x in [cases.random(t, 3, 7), cases.random(t, 1, 4)]:
            cases.add("ddof", lambda x: (x.var(0, ddof=1), x.std(1, ddof=2, keepdims=True)), x, ulps=8)

        wide = np.array([[1000, 1001, 999], [0, -inf, 0], [-1000, -1000, 0]], t)
        for x in [cases.random(t, 3, 11), wide]:
            for function in [sp.softmax, sp.log_softmax]:
                cases.add(
                    function.__name__, lambda x, f=function: (f(x, -1), f(x, 0), f(x, (0, 1))), x, ulps=8, floor=1
                )

        x, scale, offset = cases.random(t, 2, 9), cases.random(t, 9), cases.random(t, 9)
        cases.add(
            "layer_norm",
            lambda x, s, o: (
                layer_norm(x),
                layer_norm(x, epsilon=0.5, axis=0),
                layer_norm(x, s, axis=(0, 1)),
                layer_norm(x, s, o, 0.1),
            ),
            x,
            scale,
            offset,
            ulps=4,
            floor=4,
        )
        cases.add(
            "rms_norm",
            lambda x, s: (rms_norm(x), rms_norm(x, epsilon=0.5, axis=0), rms_norm(x, s, 0.1)),
            x,
            scale,
            ulps=4,
        )
        cases.error("layer_norm", "layer_norm: shapes (2, 9) and (4)", x, scale, offset[:4])

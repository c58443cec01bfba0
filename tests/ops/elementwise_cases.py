"""Elementwise functions on each pairing of special values, and on random ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.special as sp
from fixture import ALL, FLOATS, INTEGERS, NUMBERS, Array, Cases, is_float, special

BITS = [np.bool_, *INTEGERS]


@dataclass(frozen=True)
class Row:
    function: Callable[..., Any]
    arity: int = 1
    types: Sequence[Any] = tuple(FLOATS)
    ulps: float = 0
    floor: float = 0
    widen: bool = True


def divide(a: Array, b: Array) -> Array:
    """Integers truncate, as in C++, where NumPy would give floats."""
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


def power(a: Array, b: Array) -> Array:
    """NumPy refuses negative integer exponents. weft truncates 1 / a^n."""
    if is_float(a.dtype):
        return a**b
    inverse = np.where(a == 1, a, np.where(a.astype(object) == -1, a ** (b & 1), 0))
    return np.where(b < 0, inverse, a ** np.maximum(b, 0)).astype(a.dtype)


def gelu_tanh(x: Array) -> Array:
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def cross_entropy(labels: Array, logits: Array) -> Array:
    return -labels * sp.log_expit(logits) - (1 - labels) * sp.log_expit(-logits)


def like_numpy(names: str, arity: int, types: Sequence[Any], ulps: float = 0) -> dict[str, Row]:
    return {name: Row(getattr(np, name), arity, types, ulps) for name in names.split()}


# Either zero may win a tie, so the rows for extrema have a tolerance that admits nothing else.
ANY_ZERO = 0.01

ROWS = {
    **like_numpy("negative abs square floor ceil trunc sign round", 1, NUMBERS),
    **like_numpy("add subtract multiply fmod mod", 2, NUMBERS),
    **like_numpy("equal not_equal less less_equal greater greater_equal", 2, ALL),
    **like_numpy("maximum minimum", 2, ALL, ANY_ZERO),
    **like_numpy("isnan isinf isfinite", 1, ALL),
    **like_numpy("sqrt reciprocal signbit", 1, FLOATS),
    **like_numpy("copysign", 2, FLOATS),
    **like_numpy("bitwise_and bitwise_or bitwise_xor", 2, BITS),
    **like_numpy("invert", 1, BITS),
    **like_numpy("left_shift right_shift", 2, INTEGERS),
    **like_numpy("logical_and logical_or logical_xor", 2, [np.bool_]),
    **like_numpy("logical_not", 1, [np.bool_]),
    **like_numpy("exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan", 1, FLOATS, 4),
    **like_numpy("sinh cosh tanh arcsinh arccosh arctanh", 1, FLOATS, 4),
    **like_numpy("hypot arctan2", 2, FLOATS, 4),
    "rint": Row(np.round, 1, NUMBERS),  # NumPy's rint makes floats of integers
    "divide": Row(divide, 2, NUMBERS),
    "floor_div": Row(np.floor_divide, 2, NUMBERS, 1),
    "pow": Row(power, 2, NUMBERS, 8),
    "nextafter": Row(np.nextafter, 2, ulps=ANY_ZERO, widen=False),
    "rsqrt": Row(lambda x: 1 / np.sqrt(x), ulps=2),
    "xlogy": Row(sp.xlogy, 2, ulps=4),
    "xlog1py": Row(sp.xlog1py, 2, ulps=4),
    "erf": Row(sp.erf, ulps=4),
    "erfc": Row(sp.erfc, ulps=8),
    "ndtr": Row(sp.ndtr, ulps=16),  # SciPy rounds x / sqrt(2) first, which costs it most of this
    "lgamma": Row(
        lambda x: np.where(np.isinf(x), np.inf, np.where((x > 0) & (x < 1e-300), -np.log(x), sp.gammaln(x))),
        ulps=8,
        floor=1,
    ),
    "relu": Row(lambda x: np.maximum(x, 0), 1, NUMBERS, ANY_ZERO),
    "relu6": Row(lambda x: np.clip(x, 0, 6), 1, NUMBERS, ANY_ZERO),
    "leaky_relu": Row(lambda x: np.where(x > 0, x, 0.2 * x), ulps=1),
    "sigmoid": Row(sp.expit, ulps=4),
    "log_sigmoid": Row(sp.log_expit, ulps=4),
    "softplus": Row(lambda x: np.logaddexp(x, 0), ulps=4),
    "softsign": Row(lambda x: x / (1 + abs(x)), ulps=2),
    "elu": Row(lambda x: np.where(x > 0, x, np.expm1(x)), ulps=4),
    "selu": Row(lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)), ulps=4),
    "silu": Row(lambda x: x * sp.expit(x), ulps=4),
    "gelu": Row(lambda x: x * sp.ndtr(x), ulps=16),
    "gelu_tanh": Row(gelu_tanh, ulps=4, floor=1),
    "logaddexp": Row(np.logaddexp, 2, ulps=4, floor=1),
    "squared_difference": Row(lambda a, b: np.square(a - b), 2, NUMBERS, 2),
    "reciprocal_no_nan": Row(lambda x: np.where(x == 0, 0, 1 / x)),
    "divide_no_nan": Row(lambda a, b: np.where(b == 0, 0, a / b), 2),
    "multiply_no_nan": Row(lambda a, b: np.where(b == 0, 0, a * b), 2, ulps=ANY_ZERO),
    "xdivy": Row(lambda a, b: np.where(a == 0, 0, a / b), 2, ulps=ANY_ZERO),
}


def saturate(x: Array, dtype: Any) -> Array:
    """`astype`, with the answer that weft gives where C has none."""
    if not is_float(x.dtype) or dtype not in INTEGERS:
        return x.astype(dtype)
    bounds = np.iinfo(dtype)
    whole = [0 if np.isnan(v) else int(min(max(v, bounds.min), bounds.max)) for v in map(float, x)]
    return np.array(whole, dtype)


def add_cases(cases: Cases) -> None:
    @cache
    def operands(t: Any, arity: int) -> list[Array]:
        grid = np.meshgrid(*[special(t)] * arity)
        reach = 5 if is_float(t) else 12
        draws = [[cases.random(t, 8, low=-reach, high=reach), cases.random(t, 3, low=-1, high=1)] for _ in grid]
        halves = np.array([0.5, 1.5, -2.5, 7] if arity == 1 and is_float(t) else [], t)
        return [np.concatenate([edges.ravel(), *more, halves]) for edges, more in zip(grid, draws, strict=True)]

    for name, row in ROWS.items():
        for t in row.types:
            cases.add(name, row.function, *operands(t, row.arity), ulps=row.ulps, floor=row.floor, widen=row.widen)

    for t in ALL:
        (x,) = operands(t, 1)
        mask, column, line = cases.random(np.bool_, 2, 3), cases.random(t, 2, 1), cases.random(t, 3)
        cases.add("cast", lambda x: [saturate(x, to) for to in ALL], x, widen=False)
        cases.add("where", np.where, mask, column, line, dtype=t)
        cases.add("clip", np.clip, cases.random(t, 2, 3), column, line)
    for t in NUMBERS:
        cases.add("clip_numbers", lambda x: np.clip(x, 1, 3), *operands(t, 1))
        cases.add("small_powers", lambda x: [x**n for n in range(5)], *operands(t, 1), ulps=2)
    for t in FLOATS:
        (x,) = operands(t, 1)
        cases.add("inverse_powers", lambda x: (np.power(x, -1.0), np.power(x, -2.0)), x, ulps=2)
        cases.add("leaky_relu_slope", lambda x, slope: np.where(x > 0, x, slope * x), x, np.float64(0.01), ulps=1)
        labels = np.array([0, 1, 0.25], t)[:, None]
        logits = np.array([-1000, -20, -1, 0, 0.5, 20, 1000], t)
        cases.add("sigmoid_cross_entropy_with_logits", cross_entropy, labels, logits, ulps=4)
    cases.error("xdivy", "xdivy: shapes (2) and (3)", np.ones(2, np.float32), np.ones(3, np.float32))

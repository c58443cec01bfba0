"""NumPy's and SciPy's answers for selection, searching, statistics, grids, `erfinv` and `digamma`."""

import warnings

import numpy as np
import scipy.special
from fixture import Array, Cases, is_float, special

TYPES = [np.int8, np.uint64, np.float16, np.float32, np.float64]
REALS = [np.int8, np.float16, np.float32, np.float64]


def tables(cases: Cases, t, shapes=((0, 3), (1, 1), (3, 0), (4, 5))) -> list[Array]:
    """Matrices with many ties, and last, one that mixes in the type's special values."""
    whole = [cases.random(np.int64, *shape, low=0 if t == np.uint64 else -3).astype(t) for shape in shapes]
    odd = np.resize(special(t), (3, 7))
    odd[1:, ::2] = cases.random(t, 2, 4)
    return [*whole, cases.random(t, 2, 3), odd]


def add_selection(cases: Cases) -> None:
    def compress(x: Array, mask: Array) -> tuple[Array, ...]:
        return x[mask], np.compress(mask.any(1), x, 0), np.compress(mask.any(0), x, -1), *np.nonzero(x)

    def unique(x: Array) -> tuple[Array, ...]:
        values, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
        return values + values.dtype.type(0), counts, inverse  # Which zero is kept is open.

    def repeat(x: Array, counts: Array) -> tuple[Array, ...]:
        return np.repeat(x, 2), np.repeat(x, 3, 0), np.repeat(x, counts, 1), np.repeat(x, 0, 1)

    def search(table: Array, x: Array) -> tuple[Array, ...]:
        return np.searchsorted(table, x), np.searchsorted(table, x, "right"), np.searchsorted(table, 1)

    for t in TYPES:
        for x in tables(cases, t):
            cases.add("compress", compress, x, cases.rng.random(x.shape) < 0.3, widen=False)
            cases.add("unique", unique, x, widen=False)
            cases.add("repeat", repeat, x, cases.random(np.int32, x.shape[1], low=0), widen=False)
            cases.add("searchsorted", search, np.sort(x, None), np.concatenate([x, x[:1] + t(1)]), widen=False)
    long = np.sort(cases.random(np.float32, 90))
    cases.add("searchsorted", search, long, np.sort(cases.random(np.float32, 120, low=-5, high=5))[None])
    cases.add("searchsorted", search, long[::30], np.sort(cases.random(np.float32, 120, low=-5, high=5))[None])
    for t in [np.int8, np.float16, np.float32, np.float64]:  # blocks of none, all and some, and a tail
        marks = np.concatenate([[False] * 16, [True] * 16, cases.rng.random(58) < 0.6])
        cases.add("compress", compress, (long * 30).astype(t)[None], marks[None], widen=False)

    x = cases.random(np.float32, 2, 3)
    cases.error("compress", "compress: the mask's shape (3, 2) is not the operand's, (2, 3)", x, x.T > 0)
    cases.error("repeat", "repeat: the count -1 is negative", x, np.int32([1, -1, 2]))
    cases.error("repeat", "repeat: counts of shape (2", x, np.int32([1, 2]))

    def interp(x: Array, xp: Array, fp: Array) -> tuple[Array, ...]:
        return np.interp(x, xp, fp), np.interp(x, xp, fp, -7, 9), np.interp(1, xp, fp)

    for t in REALS:
        for count in [1, 2, 7]:
            xp = np.sort(cases.random(t, count))
            x = np.concatenate([cases.random(t, 20, low=-5, high=5), xp, special(t)[: 6 if count == 1 else None]])
            cases.add("interp", interp, x, xp, cases.random(t, count), ulps=4, floor=4)
    places = np.arange(-1, 7, 0.5)
    cases.add("interp", interp, places, np.arange(7.0), np.float64([1, np.inf, np.inf, 2, np.nan, 3, -np.inf]))
    cases.add("interp", interp, places, np.float64([-np.inf, 0, 2, 2, 4, 4]), np.float64([1, 1, 3, 5, 7, 9]))
    cases.error("interp", "interp: xp must be in rising order", places, places[::-1], places)
    cases.error("interp", "interp: xp and fp are empty", places, places[:0], places[:0])
    cases.error("interp", "differ in length", places, places, places[1:])


def add_statistics(cases: Cases) -> None:
    def over_axes(*functions):
        return lambda x: [y for f in functions for y in (f(x), f(x, axis=0), f(x, axis=-1, keepdims=True))]

    def quantiles(x: Array, q: Array) -> list[Array]:
        x = x if is_float(x.dtype) else x.astype(np.float64)  # NumPy would subtract in the integer type.
        return [
            y
            for f in (np.quantile, np.nanquantile)
            for y in (f(x, 0.3), f(x, q, 0), f(x, q, 1, keepdims=True), f(x, 1, 1))
        ]

    def moments(x: Array) -> tuple[Array, ...]:
        return (
            np.nansum(x, 0),
            np.nanprod(x, 1),
            np.nanmean(x),
            np.nanmean(x, 0),
            np.nanvar(x, 1),
            np.nanstd(x, 0, ddof=1),
        )

    def running(x: Array) -> tuple[Array, ...]:
        return np.cumprod(x, 0), np.cumprod(x[:1]), np.nancumprod(x, -1), np.nancumsum(x, 0), np.nancumsum(x)

    gappy = np.float64([[1, np.nan, 3, -2], [np.nan, np.nan, np.nan, np.nan], [-np.inf, np.nan, 0.5, 4]])
    for t in REALS:
        *plain, odd = tables(cases, t)
        holes = [gappy.astype(t), np.where(np.isinf(gappy), 7, gappy)[::2, ::2].astype(t)] if is_float(t) else []
        for x in [*plain, *holes]:
            cases.add("median", over_axes(np.median, np.nanmedian), x, ulps=1)
            cases.add("nan_moments", moments, x, ulps=8, floor=4)
            cases.add("cumprod", running, x, ulps=8, floor=4)
            if x.size > 0:
                cases.add("quantile", quantiles, x, np.float64([0, 0.45, 0.5, 1]), ulps=4, floor=4)
                cases.add("nan_extrema", over_axes(np.nanmax, np.nanmin), x)
            if x.size > 0 and not np.isnan(x).all(1).any():
                cases.add("nan_positions", over_axes(np.nanargmax, np.nanargmin), x)
        if t != np.float64:  # whose sum of the middle two overflows in NumPy
            cases.add("median", over_axes(np.median, np.nanmedian), odd, ulps=1)
    cases.error("nan_positions", "nanargmax: all the elements along an axis to reduce are NaN", gappy)
    cases.error("nan_extrema", "nanmax: shape (0, 4) is empty", gappy[:0])
    for bad in [1.5, -0.1, np.nan]:
        cases.error("quantile", "quantile: a quantile must lie between 0 and 1", gappy, np.float64([0.5, bad]))

    def bincount(x: Array, weights: Array) -> tuple[Array, ...]:
        return np.bincount(x), np.bincount(x, minlength=6), np.bincount(x, weights, 2).astype(np.float64)

    def histogram(x: Array, edges: Array) -> tuple[Array, ...]:
        return (
            *np.histogram(x),
            *np.histogram(x, 7, (-1.3, 2)),
            np.histogram(x, edges)[0],
            np.histogram(x, edges, weights=x.astype(np.float64))[0].astype(x.dtype if is_float(x.dtype) else float),
        )

    for count in [0, 1, 30]:
        ids = cases.random(np.int8, count, low=0, high=9)
        cases.add("bincount", bincount, ids, cases.random(np.float64, count), ulps=4, floor=4)
    cases.error("bincount", "bincount: the number -2 is negative", np.int8([1, -2]), np.zeros(2))
    cases.error("bincount", "differ in length", np.int8([1, 2]), np.zeros(3))
    edges = np.float64([-2, 0, 0, 0.5, 3])
    for t in [np.int8, np.float32, np.float64]:
        for x in [*tables(cases, t)[:-1], (np.arange(-13, 21)[None] / 10).astype(t)]:
            cases.add("histogram", histogram, x, edges, ulps=8, floor=8, widen=False)
    cases.error("histogram", "histogram: the range must be finite", gappy, edges)
    cases.error("histogram", "histogram: the edges must be in rising order", gappy[:1, :1], edges[::-1])


def add_grids(cases: Cases) -> None:
    def grids(x: Array, k: Array) -> tuple[Array, ...]:
        across, down = x.sum(0, dtype=bool), x.ravel()[:2]
        return (
            *(np.diff(x), np.diff(x, 2, 0), np.tril(x), np.triu(x, k), np.tril(x[None], -k)),
            *np.meshgrid(across, down),
            *np.meshgrid(across, down, across, indexing="ij")[1:],
        )

    def isclose(a: Array, b: Array) -> tuple[Array, ...]:
        return np.isclose(a, b), np.isclose(a, b, 0.5, 0.25, True), np.isclose(a, 1)

    for t in [np.bool_, np.int8, np.float32]:
        for x in tables(cases, t)[:-1]:
            cases.add("grids", grids, x, np.int64(2), widen=False)
    for t in REALS:
        near = np.concatenate([special(t), np.float64([1 + 5e-6, 1 + 2e-5, 5e-9, 2, 3]).astype(t)])
        cases.add("isclose", isclose, near[:, None], near)
        if is_float(t):
            ends = [np.nextafter(t(1), t(0)), t(1) - np.finfo(t).eps, t(0.999), t(1e-4)]
            x = np.concatenate([special(t)[:-1], cases.random(t, 40, low=-1, high=1), ends])
            cases.add("erfinv", scipy.special.erfinv, x, ulps=8)
            x = np.concatenate([special(t)[:8], cases.random(t, 40, low=-5, high=20)])
            cases.add("digamma", scipy.special.digamma, x, ulps=8, floor=1)


def add_cases(cases: Cases) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of empty slices, and of those that are all NaN
        add_selection(cases)
        add_statistics(cases)
        add_grids(cases)

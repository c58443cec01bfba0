"""NumPy's and SciPy's answers for triangular systems, small systems, the forms with flags, and the decompositions."""

import numpy as np
import scipy.linalg
from fixture import Array, Cases


def each(function, a, *others):
    return np.stack([function(matrix, *others) for matrix in a])


def triangular(a: Array, b: Array) -> tuple[Array, ...]:
    options = [{}, {"lower": True}, {"trans": 1}, {"lower": True, "trans": 1, "unit_diagonal": True}]
    return (
        *(each(lambda m, o=o: scipy.linalg.solve_triangular(m, b, **o), a) for o in options),
        each(lambda m: scipy.linalg.cho_solve((m, True), b[:, 0]), a),
    )


def flagged(a: Array, b: Array) -> tuple[Array, ...]:
    def attempt(function, spoilt):
        def one(matrix):
            try:
                return function(matrix)
            except np.linalg.LinAlgError:
                return spoilt

        results = each(one, a)
        return results, np.isfinite(results).reshape(len(a), -1).all(1)

    nan = np.full_like(a[0], np.nan)
    return (
        *attempt(lambda m: np.linalg.solve(m, b), nan[0]),
        *attempt(np.linalg.inv, nan),
        *attempt(np.linalg.cholesky, np.tril(nan)),
        *attempt(lambda m: scipy.linalg.solve_triangular(m, b), nan[0]),
        *attempt(lambda m: scipy.linalg.solve_triangular(m.T, scipy.linalg.solve_triangular(m, b, lower=True)), nan[0]),
    )


def add_systems(cases: Cases) -> None:
    def systems(a: Array, b: Array) -> tuple[Array, ...]:
        return np.linalg.solve(a, b), np.linalg.solve(a[0], b[:, 0]), np.linalg.inv(a)

    for t in [np.float16, np.float64]:
        for n in [1, 2, 3, 4, 7]:
            dominant = cases.random(np.float64, 5, n, n, low=-0.3, high=0.3) + 2 * np.eye(n)
            shuffled = np.stack([cases.rng.permutation(matrix) for matrix in dominant]).astype(t)
            b = cases.random(t, n, 2)
            cases.add("small_solve", systems, shuffled, b, ulps=8, floor=2)
            few = dominant[:2].astype(t)
            cases.add(
                "small_cholesky", lambda a: (np.linalg.cholesky(a), np.linalg.cholesky(a[0])), few, ulps=4, floor=1
            )
            cases.add("triangular", triangular, few, b, ulps=8, floor=4)
            cases.add("slogdet", np.linalg.slogdet, shuffled, ulps=8, floor=1)
    # Only a pivot from the last row keeps the digits.
    steep = np.float64([[[1e-20, 1, 1], [1e-10, 1, 2], [1, 1, 0]]])
    cases.add("small_solve", systems, steep, np.float64([[1, 2], [3, 4], [5, 6]]), ulps=8, floor=8)
    cases.add("slogdet", np.linalg.slogdet, np.float64([[[1, 2], [2, 4]], [[0, 1e300], [1e300, 0]]]), ulps=2)
    cases.add("slogdet", np.linalg.slogdet, np.zeros((1, 0, 0)))

    mixed = np.float64([[[4, 1], [1, 3]], [[1, 2], [2, 4]], [[0, 1], [1, 0]], [[-1, 0], [0, 2]], [[0, 0], [0, 0]]])
    cases.add("flags", flagged, mixed, np.float64([1, -2]), ulps=8, floor=2)
    cases.error("small_solve", "solve: matrix 1 of the batch of shape (5, 2, 2) is singular", mixed, mixed[0])
    cases.error("small_cholesky", "cholesky: matrix 1 of the batch of shape (5, 2, 2) is not positive definite", mixed)
    cases.error("triangular", "solve_triangular: matrix 2 of the batch of shape (5, 2, 2) is singular", mixed, mixed[0])


def add_decompositions(cases: Cases) -> None:
    # The signs of the vectors are open, so these multiply each by its own first element.
    def eigh(a: Array) -> tuple[Array, ...]:
        values, vectors = np.linalg.eigh(a)
        return values, vectors * vectors[:, :1]

    def svd(a: Array) -> tuple[Array, ...]:
        u, values, vh = np.linalg.svd(a, full_matrices=False)
        return u * u[:, :1], values, vh * u[:, :1].swapaxes(1, 2)

    def lstsq(a: Array, b: Array) -> tuple[Array, ...]:
        return (
            each(lambda m: np.linalg.lstsq(m, b)[0], a),
            each(lambda m: np.linalg.lstsq(m, b[:, 0], 0.5)[0], a),
        )

    for t in [np.float32, np.float64]:
        for m, n in [(1, 1), (3, 3), (5, 2), (2, 5)]:
            a = cases.random(t, 2, m, n, low=-1, high=1)
            cases.add("qr", np.linalg.qr, a, ulps=32, floor=1)
            cases.add("svd", svd, a, ulps=64, floor=1)
            cases.add("lstsq", lstsq, a, cases.random(t, m, 2), ulps=128, floor=8)
            if m == n:
                cases.add("eigh", eigh, a, ulps=64, floor=1)
    for shape in [(0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        cases.add("qr", np.linalg.qr, np.zeros(shape))
    cases.add("qr", np.linalg.qr, np.float64([[[3e-200, 1e200], [4e-200, 3e200]]]), ulps=16)
    cases.add("eigh", eigh, np.float64([[[2, np.nan], [1, 5]]]), ulps=16, floor=1)
    deficient = np.float64([[[1, 2, 3], [2, 4, 6], [1, 0, 1], [0, 0, 0]], np.zeros((4, 3))])
    cases.add("lstsq", lstsq, deficient, cases.random(np.float64, 4, 2), ulps=128, floor=8)
    cases.error("eigh", "eigh: shape (2, 4, 3) is not square", deficient)
    cases.error("lstsq", "lstsq: matrices of shape (2, 4, 3) do not fit", deficient, np.zeros((3, 2)))


def add_cases(cases: Cases) -> None:
    add_systems(cases)
    add_decompositions(cases)

"""NumPy's answers for subscripts, `unstack`, `dot` and `cross`."""

import numpy as np
from fixture import Array, Cases


def dots(v: Array, m: Array, b: Array) -> tuple[Array, ...]:
    pairs = [(v, v), (m, v), (m, m.T), (v, b), (m, b), (b.T, m), (b.swapaxes(1, 2), b), (2, m)]
    return tuple(np.dot(x, y).astype(v.dtype) for x, y in pairs)


def add_cases(cases: Cases) -> None:
    x = cases.random(np.float32, 3, 4)
    cases.add("subscripts", lambda x, i: (x[1], x[-1][2], x[0, -4], x[i], x[1, i]), x, np.int32(-2))
    cases.error("subscripts", "slice: index 3 is out of range for shape (3, 4)", x, np.int32(3))
    cases.error("subscripts", "slice: index 1 is out of range for shape (1, 4)", x[:1], np.int32(0))
    cases.add("unstack", lambda x: (*x, *x.T), x)
    cases.error("unstack", "unstack: shape (2, 4) does not have 3 positions", x[:2])

    for t in (np.int64, np.float32):
        for k in (0, 3):
            cases.add(
                "dot", dots, cases.random(t, k), cases.random(t, 2, k), cases.random(t, 2, k, 4), ulps=4, floor=16
            )
    cases.error("dot", "dot: shapes (3, 4) and (3) differ", x[:, 0], x, cases.random(np.float32, 2, 3, 4))

    for t in (np.int64, np.float16, np.float32):
        operands = cases.random(t, 5, 3), cases.random(t, 3)
        cases.add("cross", lambda a, b: (np.cross(a, b), np.cross(b, a[0])), *operands, ulps=2, floor=16)
    cases.error("cross", "cross: shapes (3, 4) and (3) must both end in 3", x, x[:, 0])

"""What a module of cases works with: seeded inputs, and a way to record what NumPy makes of them."""

import base64
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ml_dtypes import bfloat16, finfo
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

# The same lists as in harness.hpp.
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
SIGNED = [np.int8, np.int16, np.int32, np.int64]
UNSIGNED = [np.uint8, np.uint16, np.uint32, np.uint64]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = INTEGERS + FLOATS
ALL = [np.bool_, *NUMBERS]


def is_float(dtype: DTypeLike) -> bool:
    return np.dtype(dtype) in FLOATS


def special(dtype: DTypeLike) -> Array:
    """The values at which code for a type tends to go wrong."""
    if is_float(dtype):
        limits = finfo(dtype)
        edges = [limits.max, -limits.max, limits.smallest_subnormal]
        return np.array([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, *map(float, edges)]).astype(dtype)
    if np.dtype(dtype) == np.bool_:
        return np.array([False, True])
    bounds = np.iinfo(dtype)
    return np.array(sorted({0, 1, 2, max(-1, bounds.min), bounds.min, bounds.max}), dtype)


class Cases:
    """The cases of one area. Equal arrays are stored once, so an input that many cases share costs nothing."""

    def __init__(self, area: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(area.encode()))
        self._arrays: dict[str, int] = {}
        self._cases: list[str] = []

    def random(self, dtype: DTypeLike, *shape: int, low: float = -4, high: float = 4) -> Array:
        """Uniform values in [low, high), less any that the type cannot hold."""
        if is_float(dtype):
            return np.asarray(self.rng.uniform(low, high, shape)).astype(dtype)
        if np.dtype(dtype) == np.bool_:
            return np.asarray(self.rng.random(shape) < 0.5)
        bounds = np.iinfo(dtype)
        return np.asarray(self.rng.integers(max(int(low), bounds.min), min(int(high), bounds.max), shape, dtype))

    def add(
        self,
        name: str,
        function: Callable[..., Any],
        *inputs: Any,
        ulps: float = 0,
        floor: float = 0,
        dtype: DTypeLike | None = None,
        widen: bool = True,
    ) -> None:
        """Records `function(*inputs)`, which is an array or a tuple of them.

        The case belongs to the element type `dtype`, by default the first input's. For a floating one, unless `widen`
        is off, the function gets floats as float64 and its floating results are rounded back.

        A floating result may be off by `ulps` epsilons times the larger of its magnitude and `floor`. With no `ulps`
        it must be exact, down to the sign of a zero.
        """
        arrays = [np.asarray(x) for x in inputs]
        own = np.dtype(arrays[0].dtype if dtype is None else dtype)
        widen = widen and is_float(own)
        with np.errstate(all="ignore"):
            result = function(*(x.astype(np.float64) if widen and is_float(x.dtype) else x.copy() for x in arrays))
            outputs = [np.asarray(y) for y in (result if isinstance(result, tuple | list) else [result])]
            outputs = [y.astype(own) if widen and is_float(y.dtype) else y for y in outputs]
        self._cases.append(f"case {name} {own.name} {self._list(arrays)} {self._list(outputs)} {ulps:g} {floor:g}")

    def error(self, name: str, text: str, *inputs: Any, dtype: DTypeLike | None = None) -> None:
        """Records that weft must refuse these inputs with a message that contains `text`."""
        arrays = [np.asarray(x) for x in inputs]
        own = np.dtype(arrays[0].dtype if dtype is None else dtype)
        self._cases.append(f"error {name} {own.name} {self._list(arrays)} {text}")

    def text(self) -> str:
        return "\n".join([*self._arrays, *self._cases]) + "\n"

    def _list(self, arrays: Sequence[Array]) -> str:
        return " ".join(map(str, [len(arrays), *map(self._number, arrays)]))

    def _number(self, x: Array) -> int:
        if is_float(x.dtype):
            with np.errstate(all="ignore"):
                x = np.where(np.isnan(x), np.array(np.nan, x.dtype), x)  # a NaN's sign differs between machines
        data = base64.b64encode(x.tobytes()).decode().rstrip("=") or "="
        line = " ".join(map(str, ["array", x.dtype.name, x.ndim, *x.shape, data]))
        return self._arrays.setdefault(line, len(self._arrays))

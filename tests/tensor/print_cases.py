"""Writes print_cases.inc: tensors, and what NumPy's str() makes of them."""

import json
from pathlib import Path

import numpy as np

TYPES = {"bool": "bool", "float16": "weft::half", "float32": "float", "float64": "double"}
nan, inf = np.nan, np.inf

# Element type, shape, and values that repeat until the shape is full.
CASES: list[tuple[str, tuple[int, ...], list[float]]] = [
    ("bool", (), [1]),
    ("bool", (2, 2), [1, 1, 0]),
    ("int8", (3,), [-128, 7, 65]),
    ("int32", (2, 0), [0]),
    ("int32", (2, 2, 2), [1, -20, 300]),
    ("int64", (2, 30), [1000, 2, 33]),
    ("uint8", (1001,), [1, 20, 255]),
    ("int32", (7, 2, 80), [1, 2, 3, 4, 5, 6, 70]),
    ("float32", (), [2]),
    ("float32", (), [1e6]),
    ("float64", (), [1 / 3]),
    ("float64", (), [-inf]),
    ("float32", (4,), [0.1, -2.5, 30, -0.0]),
    ("float32", (2, 9), [1 / 3, 2 / 3, 1.5]),
    ("float32", (3,), [1e-4, 2e-4, 0.1]),
    ("float32", (3,), [1e-5, 1 / 3, 1234.5]),
    ("float32", (2,), [1e6, 2e6]),
    ("float64", (2,), [1e6, 2e6]),
    ("float64", (3,), [1 / 3, 0.1 + 0.2, 0.999999999]),
    ("float64", (4,), [1e-100, -2.5, 0, nan]),
    ("float64", (4,), [nan, inf, -inf, 1]),
    ("float64", (2,), [nan, nan]),
    ("float16", (3,), [0.1, 3.14, 2**-6]),
    ("float16", (2,), [65504, 0.1]),
]


def literal(value: float) -> str:
    return repr(float(value)).replace("nan", "NAN").replace("inf", "INFINITY")


def line(dtype: str, shape: tuple[int, ...], values: list[float]) -> str:
    expected = json.dumps(str(np.resize(np.array(values, dtype), shape)))
    arguments = ", ".join([TYPES.get(dtype, f"std::{dtype}_t"), *map(str, shape)])
    return f"check<{arguments}>({{{', '.join(map(literal, values))}}}, {expected});\n"


if __name__ == "__main__":
    header = f"// Written by print_cases.py with NumPy {np.__version__}.\n"
    Path(__file__).with_suffix(".inc").write_text(header + "".join(line(*case) for case in CASES))

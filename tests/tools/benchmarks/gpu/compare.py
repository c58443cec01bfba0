"""Times weft on a GPU beside torch.compile, XLA and a copy, and checks its results: compare.py LIBRARY.

All contenders get the same tensors. Each time is the median of several turns, in which calls follow each other without
a wait, so it counts the slower of the host and the device. No contender may use TF32.
"""

import contextlib
import ctypes
import functools
import math
import os
import statistics
import sys
import time
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))

import torch
from problems import OPERATIONS, SMALL, WORKLOADS
from with_python import Torch, Xla

TURNS = 7
TURN_SECONDS = 0.02
FAULTS = []

EAGER = {
    "affine": lambda x: torch.add(torch.ones((), device=x.device), x, alpha=2),
    "affine_bfloat16": lambda x: torch.add(torch.ones((), device=x.device), x, alpha=2),
    "softmax": lambda x: x.softmax(-1),
    "row_sum": lambda x: x.sum(1),
    "column_sum": lambda x: x.sum(0),
    "transpose": lambda x: x.t().contiguous(),
    "gather": lambda x, at: x[at],
    "scatter_add": lambda x, at, rows: x.index_add(0, at, rows),
    "cumsum": lambda x: x.cumsum(1),
    "sort": lambda x: x.sort(stable=True).values,
    "top_10": lambda x: x.topk(10).values,
    "cross_entropy_gradient": torch.func.grad(torch.nn.functional.cross_entropy),
    "spectrum": lambda x: torch.fft.rfft(x).abs(),
    "product_bfloat16": torch.matmul,
}


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


class Weft:
    """Calls workloads.cpp."""

    TAG, USED_TAG = b"dltensor", b"used_dltensor"
    pointer_in = python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    rename = python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    capsule_of = python_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)

    def __init__(self, path):
        self.library = ctypes.PyDLL(path)

    def call(self, name, *arguments):
        function = getattr(self.library, name)
        function.restype = ctypes.c_bool
        if not function(*arguments):
            sys.exit(1)

    @contextlib.contextmanager
    def started(self, name, inputs):
        """Gives the results, and makes `repeat` run this workload."""
        capsules = [torch.utils.dlpack.to_dlpack(x) for x in inputs]
        lent = (ctypes.c_void_p * len(inputs))(*(self.pointer_in(capsule, self.TAG) for capsule in capsules))
        for capsule in capsules:
            self.rename(capsule, self.USED_TAG)
        results = (ctypes.c_void_p * 8)()
        self.call("weft_start", name.encode(), lent, results)
        yield [torch.from_dlpack(self.capsule_of(result, self.TAG, None)) for result in results if result]
        self.call("weft_start", None, None, None)

    def repeat(self, calls, waits=False, anew=True):
        self.call("weft_repeat", calls, 1 if waits else calls, anew)


def make_inputs(problem):
    def make(shape, kind, scale):
        if kind == "rows":
            return torch.randint(problem.inputs[0].shape[0], shape, device="cuda")
        if kind == "one_hot":
            return torch.eye(shape[1], device="cuda")[torch.arange(shape[0]) % shape[1]]
        x = torch.randn(shape, device="cuda") * scale
        return {"positive": x.abs, "mask": lambda: x > 0, "bfloat16": x.bfloat16}.get(kind, lambda: x)()

    return [make(*x) for x in problem.inputs]


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def check(what, results, function, inputs):
    """Against the same formula in double precision."""
    expected = as_list(function(*(x.double() if x.is_floating_point() else x for x in inputs)))
    for ours, theirs in zip(results, expected, strict=True):
        error = float((ours.double() - theirs).norm() / theirs.norm())
        if not error < (5e-3 if ours.dtype == torch.bfloat16 else 2e-5):
            FAULTS.append(f"{what} is off by {error:.1e}")


def repeating(call, wait):
    def repeat(calls):
        for _ in range(calls - 1):
            call()
        wait(call())

    return repeat


def torch_repeating(function, *inputs):
    return repeating(functools.partial(function, *inputs), lambda _: torch.cuda.synchronize())


def microseconds(contenders):
    """Each contender is a function that makes so many calls and waits. They take turns."""

    def seconds(repeat, calls):
        start = time.perf_counter()
        repeat(calls)
        return (time.perf_counter() - start) / calls

    counts = [math.ceil(TURN_SECONDS / min(seconds(repeat, 4), seconds(repeat, 4))) for repeat in contenders]
    turns = [[seconds(*each) for each in zip(contenders, counts, strict=True)] for _ in range(TURNS)]
    return [1e6 * statistics.median(times) for times in zip(*turns, strict=True)]


def copy_bandwidth():
    """Bytes that are read or written in a microsecond."""
    source = torch.randn(1 << 27, device="cuda")
    return 2 * source.nbytes / microseconds([torch_repeating(torch.empty_like(source).copy_, source)])[0]


def share_of_copy(problem, inputs, results, taken, bandwidth):
    moved = problem.passes * sum(x.nbytes for x in inputs) + sum(x.nbytes for x in results)
    return f"{moved / taken / bandwidth:.0%}".replace("%", " %") if problem.passes else ""


def shape_of(problem):
    return " × ".join(map(str, max((x.shape for x in problem.inputs), key=math.prod)))


def print_row(*cells):
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print_row("---", "---", *["--:"] * (len(cells) - 2))


def compare_workloads(weft, bandwidth):
    xla, formulas = Xla(), Torch()
    jax = xla.jax
    jax.config.update("jax_default_matmul_precision", "highest")
    print_heading(
        "Workload", "Largest input", "weft, µs", "torch.compile", "XLA", "Better peer ÷ weft", "Of a copy's bandwidth"
    )
    ratios = {}
    for problem in WORKLOADS:
        name, inputs = problem.name, make_inputs(problem)
        formula = getattr(formulas, name)
        compiled = torch.compile(formula, fullgraph=True, dynamic=False)
        jitted = functools.partial(jax.jit(getattr(xla, name)), *(jax.dlpack.from_dlpack(x) for x in inputs))
        with weft.started(name, inputs) as results:
            check(f"{name} in weft", results, formula, inputs)
            check(f"{name} in torch.compile", as_list(compiled(*inputs)), formula, inputs)
            check(f"{name} in XLA", [torch.from_dlpack(y) for y in as_list(jitted())], formula, inputs)
            ours, *theirs = microseconds(
                [weft.repeat, torch_repeating(compiled, *inputs), repeating(jitted, jax.block_until_ready)]
            )
            ratios[name] = min(theirs) / ours
            print_row(
                name,
                shape_of(problem),
                ours,
                *theirs,
                f"{ratios[name]:.2f}",
                share_of_copy(problem, inputs, results, ours, bandwidth),
            )
        torch.cuda.empty_cache()
    print_row("Geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios.values()):.2f}", "")
    del ratios["mlp_latency"]  # There the peers' time is Python's.
    print_row("Without mlp_latency", "", "", "", "", f"{statistics.geometric_mean(ratios.values()):.2f}", "")


def compare_operations(weft, bandwidth):
    print_heading("Operation", "Largest input", "weft, µs", "PyTorch", "Of a copy's bandwidth")
    for problem in OPERATIONS:
        name, inputs = problem.name, make_inputs(problem)
        with weft.started(name, inputs) as results:
            check(name, results, EAGER[name], inputs)
            ours, theirs = microseconds([weft.repeat, torch_repeating(EAGER[name], *inputs)])
            print_row(name, shape_of(problem), ours, theirs, share_of_copy(problem, inputs, results, ours, bandwidth))
        torch.cuda.empty_cache()


def time_small_calls(weft):
    print_heading("Small function", "Results", "Back to back, µs", "With a wait for each")
    for problem in SMALL, next(each for each in WORKLOADS if each.name == "mlp_latency"):
        with weft.started(problem.name, make_inputs(problem)):
            for anew in False, True:
                times = microseconds(
                    [functools.partial(weft.repeat, waits=waits, anew=anew) for waits in (False, True)]
                )
                print_row(problem.name, "new" if anew else "`into`", *times)


def main():
    torch.manual_seed(0)
    weft, bandwidth = Weft(sys.argv[1]), copy_bandwidth()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. A copy moves {bandwidth / 1e6:.2f} TB/s.\n")
    time_small_calls(weft)
    print()
    compare_operations(weft, bandwidth)
    print()
    compare_workloads(weft, bandwidth)
    return "\n".join(FAULTS) or None


if __name__ == "__main__":
    sys.exit(main())

"""Run exported HLO modules on the real XLA, and compare the results with weft's own.

usage: run_on_xla.py CASE_FOLDER...

cases.hpp describes a case. JAX has no public way to run HLO text, so requirements.txt pins its version.
"""

import faulthandler
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax._src.lib import _jax, xla_client

Array = np.ndarray[Any, Any]
STAGES = ("hlo", "optimized_hlo")
# Of +0 and -0, these may give either.
EITHER_ZERO = ("op_maximum", "op_minimum")


def load_arrays(case: Path, role: str) -> list[Array]:
    arrays = {}
    for path in case.glob(f"{role}.*"):
        _, number, dtype, extents = path.name.split(".")
        shape = [int(extent) for extent in extents.split(",") if extent]
        arrays[int(number)] = np.fromfile(path, jax.numpy.dtype(dtype)).reshape(shape)
    return [arrays[number] for number in range(len(arrays))]


def run(text: str, arguments: list[Array]) -> list[Array]:
    module = xla_client.hlo.hlo_module_from_text(text)
    stablehlo = _jax.mlir.hlo_to_stablehlo(module.as_serialized_hlo_module_proto())
    device = jax.devices("cpu")[0]
    options = _jax.CompileOptions()
    # Without this, XLA's maximum and minimum drop NaNs.
    options.env_option_overrides = [("xla_cpu_enable_fast_min_max", False)]
    executable = device.client.compile_and_load(stablehlo, [device], options)
    return [np.asarray(result) for result in executable.execute([jax.device_put(x, device) for x in arguments])]


def check(case: Path, stage: str) -> None:
    tolerance, floor = map(float, (case / "tolerance").read_text().split())
    expected = load_arrays(case, "result")
    results = run((case / stage).read_text(), load_arrays(case, "argument"))
    for number, (theirs, ours) in enumerate(zip(results, expected, strict=True)):
        label = f"result {number}, {ours.dtype}: XLA's is the actual one, and weft's the desired"
        if jax.numpy.issubdtype(ours.dtype, np.floating) and theirs.dtype == ours.dtype:
            epsilon = float(jax.numpy.finfo(ours.dtype).eps)
            np.testing.assert_allclose(
                theirs.astype(float),
                ours.astype(float),
                rtol=tolerance * epsilon,
                atol=floor * epsilon,
                err_msg=label,
                strict=True,
            )
            if case.name.startswith("op_") and case.name not in EITHER_ZERO:
                zeros = (theirs == 0) & (ours == 0)
                np.testing.assert_array_equal(np.signbit(theirs) & zeros, np.signbit(ours) & zeros, err_msg=label)
        else:
            np.testing.assert_array_equal(theirs, ours, err_msg=label, strict=True)


def main() -> int:
    faulthandler.enable()
    jax.config.update("jax_enable_x64", True)
    cases = [Path(folder) for folder in sys.argv[1:]]
    failures = 0
    for case in cases:
        for stage in STAGES:
            # XLA aborts on some faults, so the name goes out first.
            print(f"{case.name} {stage}: ", end="", flush=True)
            try:
                check(case, stage)
                print("agrees")
            except (AssertionError, ValueError, jax.errors.JaxRuntimeError) as error:
                failures += 1
                print(f"FAILED\n{error}")
    print(f"{len(cases)} cases at {len(STAGES)} stages, {failures} failed")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())

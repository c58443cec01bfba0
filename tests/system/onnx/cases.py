"""Runs the node cases that the onnx package generates, and checks or writes the manual's table of operators.

usage: cases.py RUN_CASES FOLDER [--publish] [PATTERN]

A case passes, or is refused by an error that names what is not supported. Anything else fails the check. A case that
passes must give the same values once it has been saved as a weft file and loaded again. It then runs as an exporter
would write it: with dynamic extents in its first input, and constants for the others.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

MANUAL = Path(__file__).resolve().parents[3] / "docs/onnx.md"
LEAST_PASSED = 1600
TYPES = {"BOOL": np.dtype(bool), "BF16": np.dtype(ml_dtypes.bfloat16)}
TYPES |= {
    f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iuf" for size in (1, 2, 4, 8)[kind == "f" :]
}
SPELLINGS = {dtype: name for name, dtype in TYPES.items()}


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def write_tensors(path, tensors):
    """Leaves out what safetensors cannot hold. A model that takes such a value is refused before it is run."""
    header, data = {}, b""
    for name, x in tensors.items():
        if isinstance(x, np.ndarray | np.generic) and x.dtype in SPELLINGS:
            offsets = [len(data), len(data) + x.nbytes]
            header[name] = {"dtype": SPELLINGS[x.dtype], "shape": x.shape, "data_offsets": offsets}
            data += x.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def read_tensors(path):
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: np.frombuffer(content[start:][slice(*x["data_offsets"])], TYPES[x["dtype"]]).reshape(x["shape"])
        for name, x in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


def write_case(folder, model, inputs):
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    names = [x.name for x in model.graph.input]
    write_tensors(folder / "inputs.safetensors", dict(zip(names, map(as_array, inputs), strict=False)))


def as_exported(model, inputs):
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for x, value in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(as_array(value)), x.name))
    del model.graph.input[1:]
    for x in model.graph.input:
        for axis, dimension in enumerate(x.type.tensor_type.shape.dim):
            dimension.dim_param = f"n{axis}"
    return model


def difference(found, wanted, rtol, atol):
    """With the tolerances of ONNX's own runner."""
    if found.dtype != wanted.dtype or found.shape != wanted.shape:
        return f"it gives {found.dtype}{found.shape} in place of {wanted.dtype}{wanted.shape}"
    if found.dtype.kind in "biu":
        right = found == wanted
    else:
        rtol = max(rtol, 2**-6) if found.dtype == TYPES["BF16"] else rtol
        right = np.isclose(found.astype(float), wanted.astype(float), rtol, atol, equal_nan=True)
    return None if right.all() else f"it gives {found[~right][:4]} in place of {wanted[~right][:4]}"


def outcome(folder, model, outputs, rtol, atol):
    """It is "passed", "refused", or what went wrong."""
    if (folder / "error.txt").exists():
        error = (folder / "error.txt").read_text()
        return "refused" if re.search("not supported|no device form", error) else error
    found, reloaded = (read_tensors(folder / f"{name}.safetensors") for name in ("outputs", "reloaded"))
    for output, wanted in zip(model.graph.output, outputs, strict=True):
        if problem := difference(found[output.name], np.asarray(as_array(wanted)), rtol, atol):
            return f"{output.name}: {problem}"
        if difference(reloaded[output.name], found[output.name], 0, 0):
            return f"{output.name}: it changes when the model is saved and loaded"
    return "passed"


def run(program, folders):
    """On every core."""
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda first: run_in_turn(program, folders[first::cores]), range(cores)))


def run_in_turn(program, folders):
    """A case that crashes the program gets that as its error."""
    while folders:
        done = subprocess.run(
            [program], input="\n".join(map(str, folders)), check=False, text=True, stdout=subprocess.PIPE
        )
        started = len(done.stdout.splitlines())
        if done.returncode != 0:
            (folders[started - 1] / "error.txt").write_text(f"the program ended with status {done.returncode}")
        folders = folders[max(started, 1) :]


def results_of(program, root, cases, changed):
    for name, case in cases.items():
        write_case(root / name, changed(case.model, case.data_sets[0][0]), case.data_sets[0][0])
    run(program, [root / name for name in cases])
    return {name: outcome(root / name, x.model, x.data_sets[0][1], x.rtol, x.atol) for name, x in cases.items()}


def report(title, results):
    """Returns the number of faults."""
    faults = [f"{name}: {result}" for name, result in results.items() if result not in ("passed", "refused")]
    counts = Counter(results.values())
    print(*faults, f"{title}: {counts['passed']} passed, {counts['refused']} refused, {len(faults)} failed", sep="\n")
    return len(faults)


def table(results, operators):
    """`operators` leaves out the cases in which an operator is written out as its function."""
    passed, total = Counter(), Counter()
    for name, operator in operators.items():
        total[operator] += 1
        passed[operator] += results[name] == "passed"
    groups = {
        "All": [name for name in total if passed[name] == total[name]],
        "Some": [f"{name} ({passed[name]} of {total[name]})" for name in total if 0 < passed[name] < total[name]],
        "None": [name for name in total if passed[name] == 0],
    }
    count = list(results.values()).count("passed")
    lines = [f"Of the {len(results):,} cases of onnx {onnx.__version__}, {count:,} pass, and the rest are refused.", ""]
    lines += ["| Cases that pass | Operators |", "|---|---|"]
    return "\n".join(
        lines + [f"| {title} | {', '.join(sorted(names, key=str.lower))} |" for title, names in groups.items()]
    )


def main(program, folder, *options):
    warnings.simplefilter("ignore")
    pattern = next((option for option in options if option != "--publish"), "")
    cases = {case.name: case for case in collect_testcases(None) if re.search(pattern, case.name)}
    root = Path(folder)
    shutil.rmtree(root, ignore_errors=True)
    results = results_of(program, root, cases, lambda model, _: model)
    passed = {name: case for name, case in cases.items() if results[name] == "passed"}
    faults = report("As generated", results)
    faults += report("As exported", results_of(program, root / "exported", passed, as_exported))
    if faults or pattern:
        return bool(faults)
    if len(passed) < LEAST_PASSED:
        return f"Fewer than {LEAST_PASSED} cases pass."

    operators = {name: case.model.graph.node[-1].op_type for name, case in cases.items() if "_expanded" not in name}
    manual = MANUAL.read_text()
    fresh = re.sub(
        r"Of the [\d,]+ cases of onnx.*?\| None \|[^\n]*", table(results, operators), manual, flags=re.DOTALL
    )
    if "--publish" in options:
        MANUAL.write_text(fresh)
    elif fresh != manual:
        return "The table in docs/onnx.md is out of date. Run this again with --publish."
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

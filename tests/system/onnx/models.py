"""Runs the models that export.py has made with weft and with ONNX Runtime, each in a process of its own on one core.

usage: models.py RUN_MODEL FOLDER [--time ROUNDS] [PATTERN]

It checks that the results agree and that a warm call allocates nothing. With --time, it prints a table of the best
times in alternating rounds, and of how much each process's memory grew.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file, save_file

TOLERANCE = 1e-4  # of the largest result, or of 1 if that is less
SECONDS = 0.7

# The shapes that are timed, and one that is only checked.
SHAPES = {
    "minilm": [(1, 16), (1, 128), (3, 21)],
    "resnet18": [(1, 3, 224, 224), (3, 3, 224, 224)],
    "vit": [(1, 3, 224, 224), (2, 3, 224, 224)],
    "distilgpt2": [(1, 16), (1, 128), (3, 5)],
    "whisper": [(1, 80, 3000), (2, 80, 3000)],
}


def inputs_for(name, shape):
    """In the model's order."""
    random = np.random.default_rng(0)
    if len(shape) > 2:
        return [random.uniform(-1, 1, shape).astype(np.float32)]
    ids = random.integers(1000, 30000, shape)
    mask = np.arange(shape[1]) < shape[1] - 3 * np.arange(shape[0])[:, None]
    return [ids, mask.astype(np.int64), np.zeros_like(ids)] if name == "minilm" else [ids]


def kilobytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def with_onnx_runtime(model, seconds, *cases):
    """What run_model.cpp does."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    memory, start = kilobytes("VmRSS"), time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    loading = time.perf_counter() - start
    for case in cases:
        feeds = {x.name: load_file(f"{case}.in")[str(i)] for i, x in enumerate(session.get_inputs())}
        times = []
        while len(times) < 2 or sum(times[1:]) <= float(seconds):
            y, start = None, time.perf_counter()
            (y,) = session.run(None, feeds)
            times.append(time.perf_counter() - start)
        with open(f"{case}.out", "wb") as file:
            np.save(file, y)
        print(json.dumps({"seconds": min(times)}))
    print(json.dumps({"seconds": loading, "kilobytes": kilobytes("VmHWM") - memory}))


def run(command, model, seconds, cases):
    """The figures of each case and then of loading, and each case's result."""
    done = subprocess.run([*command, model, str(seconds), *cases], check=True, text=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()], [np.load(f"{case}.out") for case in cases]


def main(program, folder, *options):
    rounds = int(options[1]) if options[:1] == ("--time",) else 0
    pattern = "".join(options[2:] if rounds else options)
    engines = ([program], [sys.executable, __file__, "--onnx-runtime"])
    faults, ratios = [], []
    if rounds:
        print("| Model | Input | Call | Ratio | Load | Ratio | Memory | Ratio |\n|---|---|--:|--:|--:|--:|--:|--:|")
    for name in filter(re.compile(pattern).search, SHAPES):
        shapes = SHAPES[name][:-1] if rounds else SHAPES[name]
        cases = [Path(folder, f"{name}_{number}") for number in range(len(shapes))]
        for case, shape in zip(cases, shapes, strict=True):
            save_file({str(i): x for i, x in enumerate(inputs_for(name, shape))}, f"{case}.in")
        model, seconds = Path(folder, f"{name}.onnx"), SECONDS if rounds else 0
        runs = [[run(engine, model, seconds, cases) for engine in engines] for _ in range(max(rounds, 1))]

        def pair(line, key, runs=runs):
            ours, theirs = (min(each[engine][0][line][key] for each in runs) for engine in (0, 1))
            return ours, ours / theirs

        (figures, found), (_, wanted) = runs[0]
        for line, shape in enumerate(shapes):
            gap, largest = np.abs(found[line] - wanted[line]).max(), np.abs(wanted[line]).max()
            if not gap <= TOLERANCE * max(largest, 1) or figures[line]["allocations"] > 0:
                faults.append(f"{name} {shape} differs by {gap:.1e}, with {figures[line]['allocations']} allocations")
            if not rounds:
                print(f"{name} {shape}: results of up to {largest:.3g} differ by at most {gap:.1e}")
                continue
            call, load, memory = pair(line, "seconds"), pair(-1, "seconds"), pair(-1, "kilobytes")
            ratios.append(call[1])
            rest = f"{1000 * load[0]:.0f} ms | {load[1]:.2f} | {memory[0] / 1024:.0f} MiB | {memory[1]:.2f}"
            size = " × ".join(map(str, shape))
            print(f"| {name} | {size} | {1000 * call[0]:.1f} ms | {call[1]:.2f} | {'| | |' if line else rest} |")
    if rounds:
        print(f"\nThe geometric mean of the calls' ratios is {np.exp(np.log(ratios).mean()):.2f}.")
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(with_onnx_runtime(*sys.argv[2:]) if sys.argv[1] == "--onnx-runtime" else main(*sys.argv[1:]))

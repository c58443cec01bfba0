"""Times the workloads on XLA and with torch.compile, on one core: with_python.py FOLDER.

contest.cpp leaves a file NAME.arrays in the folder for each workload. Its first line counts the inputs and the agreed
outputs. Each of those follows as a line with its type and extents, and then its bytes. The times go to FOLDER/times.
"""

import ctypes
import functools
import math
import os
import sys
import timeit
from pathlib import Path

import numpy as np

TURNS = 40
TURN_SECONDS = 0.002


class Workloads:
    """The formulas that both libraries spell alike. Each subclass adds its own built-in functions."""

    def bias_gelu(self, x, bias):
        return self.gelu(x + bias)

    def add_layer_norm(self, x, skip, gain, bias):
        return self.layer_norm(x + skip, gain, bias)

    def adam(self, weights, momentum, power, slope):
        momentum = 0.9 * momentum + 0.1 * slope
        power = 0.999 * power + 0.001 * slope * slope
        return weights - 1e-3 * momentum / (self.xp.sqrt(power) + 1e-7), momentum, power

    def masked_mean(self, x, mask, weights):
        return self.xp.where(mask, x * weights, 0.0).sum() / mask.sum(dtype=self.xp.float32)

    def balance(self, work, bandwidth):
        trade = (work[:, :, None] - work[:, None, :]) / 4
        return work + self.xp.maximum(self.xp.minimum(trade, bandwidth), -bandwidth).sum(-1)

    def stencil(self, u):
        inner = slice(1, -1)
        return 0.25 * (u[:-2, inner] + u[2:, inner] + u[inner, :-2] + u[inner, 2:])

    def nbody(self, positions, masses):
        apart = positions[:, None, :] - positions[:, :, None]
        nearness = self.rsqrt((apart * apart).sum(0) + 1e-3)
        return (apart * (masses * nearness * nearness * nearness)).sum(-1)

    def column_stats(self, x):
        means = x.mean(0)
        return means, self.xp.square(x - means).mean(0)

    def mlp_latency(self, x, w1, b1, w2, b2, w3, b3):
        for weights, bias in (w1, b1), (w2, b2):
            x = self.relu(x @ weights + bias)
        return x @ w3 + b3

    def train_step(self, w1, b1, w2, b2, x, labels):
        def loss(w1, b1, w2, b2):
            return -(self.log_softmax(self.relu(x @ w1 + b1) @ w2 + b2) * labels).sum(-1).mean()

        dw1, db1, dw2, db2 = self.grad(loss, argnums=(0, 1, 2, 3))(w1, b1, w2, b2)
        return w1 - 0.1 * dw1, b1 - 0.1 * db1, w2 - 0.1 * dw2, b2 - 0.1 * db2

    def encoder_layer(self, x, wq, wk, wv, wo, w1, w2, gain, bias):
        def heads(w):
            return (x @ w).reshape(-1, 12, 32).swapaxes(0, 1)

        scores = heads(wq) @ heads(wk).swapaxes(1, 2) * 0.1767766953
        attended = (self.softmax(scores) @ heads(wv)).swapaxes(0, 1).reshape(-1, 384)
        h = self.layer_norm(x + attended @ wo, gain, bias)
        return self.layer_norm(h + self.gelu(h @ w1) @ w2, gain, bias)


class Xla(Workloads):
    title = "XLA"

    def __init__(self):
        import jax

        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.jax, self.xp, self.grad, self.rsqrt = jax, jax.numpy, jax.grad, jax.lax.rsqrt
        self.relu, self.gelu, self.softmax = jax.nn.relu, jax.nn.gelu, jax.nn.softmax
        self.log_softmax = jax.nn.log_softmax

    def layer_norm(self, x, gain, bias):
        return self.jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def prepare(self, name, inputs):
        function, arrays = self.jax.jit(getattr(self, name)), [self.xp.asarray(x) for x in inputs]
        return lambda: self.jax.block_until_ready(function(*arrays))


class Torch(Workloads):
    def __init__(self):
        import torch

        self.xp, self.grad, self.rsqrt, self.relu = torch, torch.func.grad, torch.rsqrt, torch.relu

    def gelu(self, x):
        return self.xp.nn.functional.gelu(x, approximate="tanh")

    def softmax(self, x):
        return x.softmax(-1)

    def log_softmax(self, x):
        return x.log_softmax(-1)

    def layer_norm(self, x, gain, bias):
        return self.xp.nn.functional.layer_norm(x, gain.shape, gain, bias)


class TorchCompile(Torch):
    title = "torch.compile"

    def __init__(self):
        # conda-forge's PyTorch does not link its kernels to the vector maths library. So its test for SIMD fails, and
        # it silently writes scalar code.
        ctypes.CDLL(str(Path(sys.prefix, "lib", "libsleef.so")), ctypes.RTLD_GLOBAL)
        os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"
        super().__init__()
        self.xp.set_num_threads(1)

    def prepare(self, name, inputs):
        from torch._inductor.utils import run_and_get_code

        function = self.xp.compile(getattr(self, name), fullgraph=True, dynamic=False)
        call = functools.partial(function, *(self.xp.tensor(x) for x in inputs))
        _, sources = run_and_get_code(call)
        if "at::vec::Vectorized" not in "".join(sources):
            sys.exit(f"{name}: torch.compile wrote scalar code, so its time would be unfair")
        return call


def read_arrays(path):
    """The inputs and the outputs."""
    with path.open("rb") as file:

        def read_array():
            dtype, *extents = file.readline().decode().split()
            shape = [int(extent) for extent in extents]
            return np.fromfile(file, dtype, math.prod(shape)).reshape(shape)

        return [[read_array() for _ in range(int(count))] for count in file.readline().split()]


def check(what, results, outputs):
    for ours, theirs in zip(results if isinstance(results, tuple) else [results], outputs, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=3e-4, atol=3e-4 * np.abs(theirs).mean(), err_msg=what)


def best_times(calls, turns=TURNS):
    """Microseconds, measured as the C++ contenders are: a warm call and then a short turn, for each in rotation."""
    best = dict.fromkeys(calls, math.inf)
    for _ in range(turns):
        for what, call in calls.items():
            warming = timeit.timeit(call, number=1)
            number = math.ceil(TURN_SECONDS / min(warming, best[what]))
            best[what] = min(best[what], timeit.timeit(call, number=number) / number)
    return {what: seconds * 1e6 for what, seconds in best.items()}


def main():
    folder = Path(sys.argv[1])
    # Both libraries size their thread pools as they load.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    calls = {}
    for peer in Xla(), TorchCompile():
        for path in sorted(folder.glob("*.arrays")):
            inputs, outputs = read_arrays(path)
            what = f"{path.stem} {peer.title}"
            calls[what] = peer.prepare(path.stem, inputs)
            check(what, calls[what](), outputs)
    (folder / "times").write_text("".join(f"{what} {time}\n" for what, time in best_times(calls).items()))


if __name__ == "__main__":
    main()

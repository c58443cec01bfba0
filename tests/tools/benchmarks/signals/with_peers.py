"""Times the problems of the signals section with SciPy and jax.jit, on one core: with_peers.py FOLDER.

with_python.py describes the folder's files.
"""

import functools
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numpy as np
from scipy import fft, signal
from with_python import best_times, check, read_arrays

WINDOW = signal.get_window("hann", 512).astype(np.float32)


def decibels(xp, spectra, filters):
    return 10 * xp.log10((spectra.real**2 + spectra.imag**2) @ filters + 1e-10)


def scipy_log_mel(x, filters):
    return decibels(np, fft.rfft(np.lib.stride_tricks.sliding_window_view(x, 512)[::160] * WINDOW), filters)


def jax_log_mel_by_slices(x, filters):
    frames = jax.vmap(lambda start: jax.lax.dynamic_slice(x, [start], [512]))(jnp.arange(0, len(x) - 511, 160))
    return decibels(jnp, jnp.fft.rfft(frames * WINDOW), filters)


def jax_log_mel_by_indices(x, filters):
    frames = x[np.arange(0, len(x) - 511, 160)[:, None] + np.arange(512)]
    return decibels(jnp, jnp.fft.rfft(frames * WINDOW), filters)


# By the first word of a problem's name. Of several ways, the quickest counts.
SCIPY = {
    "log": [scipy_log_mel],
    "fft": [fft.fft],
    "rfft": [fft.rfft],
    "convolve": [signal.convolve, signal.oaconvolve],
    "sosfilt": [signal.sosfilt],
}
JAX = {
    "log": [jax_log_mel_by_slices, jax_log_mel_by_indices],
    "fft": [jnp.fft.fft],
    "rfft": [jnp.fft.rfft],
    "convolve": [jnp.convolve],
}


def jitted(function, *inputs):
    call = functools.partial(jax.jit(function), *map(jnp.asarray, inputs))
    return lambda: call().block_until_ready()


def main():
    folder = Path(sys.argv[1])
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    calls = {}
    for path in sorted(folder.glob("*.arrays")):
        inputs, outputs = read_arrays(path)
        for peer, ways, prepare in (("SciPy", SCIPY, functools.partial), ("JAX", JAX, jitted)):
            for function in ways.get(path.stem.split("_")[0], []):
                calls[f"{path.stem} {peer}", function] = call = prepare(function, *inputs)
                check(f"{path.stem} {peer}", call(), outputs)
    best = {}
    for (what, _), time in best_times(calls, turns=20).items():
        best[what] = min(time, best.get(what, time))
    (folder / "times").write_text("".join(f"{what} {time}\n" for what, time in best.items()))


if __name__ == "__main__":
    main()

"""Writes fixtures/cases.npz with NumPy, SciPy and JAX. Usage: python tests/fft/cases.py"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy import signal

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(20)
arrays = {}
WIDER = {"float32": np.float64, "complex64": np.complex128, "float64": np.longdouble, "complex128": np.clongdouble}


def reals(*shape):
    return rng.uniform(-2, 2, shape)


def complexes(*shape):
    return reals(*shape) + 1j * reals(*shape)


def in_precision(x, real):
    x = np.asarray(x)
    return x.astype({"f": real, "c": np.result_type(real, np.complex64)}.get(x.dtype.kind, x.dtype))


def add(name, function, *inputs, precisions=(np.float32, np.float64), widen=False):
    """Records a tuple of results, as `name/bits/out0` and so on. With `widen`, they are computed more precisely."""
    for real in precisions:
        with np.errstate(all="ignore"):
            given = [in_precision(x, real) for x in inputs]
            results = function(*(x.astype(WIDER.get(x.dtype.name, x.dtype)) if widen else x for x in given))
            prefix = f"{name}/{np.finfo(real).bits}"
            arrays.update({f"{prefix}/in{i}": x for i, x in enumerate(given)})
            arrays.update({f"{prefix}/out{i}": in_precision(y, real) for i, y in enumerate(results)})


def add_double(name, function, *inputs):
    add(name, function, *inputs, precisions=[np.float64])


def grid(parts):
    return np.array([complex(x, y) for x in parts for y in parts])


def add_complex_cases():
    functions = [np.sqrt, np.exp, np.log, np.log2, np.log10, np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh]
    for real in (np.float32, np.float64):
        limits = np.finfo(real)
        steep = np.log(limits.max) + 0.25
        add(
            "functions",
            lambda z: (np.stack([f(z) for f in functions]), np.stack([abs(z), np.angle(z)])),
            np.concatenate(
                [grid([0.0, -0.0, -1.5, np.inf, -np.inf, np.nan]), complexes(9), [steep + 1j, 1 - steep * 1j]]
            ),
            precisions=[real],
            widen=True,
        )
        ends = grid([limits.max * 0.75, -limits.max, limits.smallest_subnormal * 3, -limits.tiny, 1.0])
        add(
            "extremes",
            lambda z: (np.sqrt(z), np.log(z), z / z[::-1], z / z.conj(), abs(z)),
            ends,
            precisions=[real],
            widen=True,
        )
    add("near_one", lambda z: (np.log(z).real,), [1 + 1e-9j, 1.0001 + 0j, -1e-5 - 1j], widen=True)
    special = grid([0.0, -2.0, np.inf, np.nan])
    add(
        "special_pairs",
        lambda a, b: (
            np.stack([a + b, a - b, a / b]),
            np.stack([a == b, a != b]),
            np.isnan(a),
            np.isinf(a),
            np.isfinite(a),
        ),
        special[:, None],
        grid([0.0, -2.0])[None],
    )
    add(
        "arithmetic",
        lambda a, b, x: (
            np.stack(
                [a * b, a / b, a**b, -a, a * a, 1 / a, x * a.conj(), x / b + (2 - 1j), x * 1j, np.where(x > 0, x, b)]
            ),
        ),
        complexes(19),
        complexes(19),
        reals(19),
        widen=True,
    )
    add("powers", lambda a, b: (a**b,), np.array([1j, -4, 1 + 1j])[:, None], np.array([[0, 1, 2, 3, 4, -1, -2 + 0j]]))
    add("powers_of_zero", lambda a, b: (a**b,), np.zeros(4, complex), [0, 2.5, 1 + 1j, -0.5])
    add(
        "reductions",
        lambda z: (
            z.sum(0),
            z.mean(),
            z.prod((0, 2)),
            z.var(1),
            z.std(),
            np.linalg.norm(z, axis=2),
            z.cumsum(1),
            z.all(),
        ),
        complexes(3, 5, 2),
        widen=True,
    )
    add(
        "products",
        lambda a, b, x: (a @ b, a @ x, x.T @ b, a @ b[:, 0], np.einsum("ij,ji", a, b)),
        complexes(3, 6),
        complexes(6, 3),
        reals(6, 2),
    )

    add(
        "solvers",
        lambda a, b: (np.linalg.solve(a, b), np.linalg.inv(a)),
        complexes(2, 3, 3) + 3j * np.eye(3),
        complexes(3),
    )

    def moves(z, i):
        updated, added = z.copy(), z.copy()
        updated[1:3] = z[:2] * z[2:]
        np.add.at(added, i, z[:3])
        return z.T, z[::-1].reshape(-1), np.concatenate([z, z * z]), z[i], np.pad(z, 1), updated, added

    add("moves", moves, complexes(4, 3), [2, 0, 2])

    def loss(z, w, x):
        y = jnp.exp(z * x) / w + jnp.sqrt(z) * jnp.conj(w) + jnp.log(w) ** z + jnp.tanh(jnp.sin(z)).T
        y = jnp.where(x > 0, y @ w, jax.lax.complex(jnp.angle(y), jnp.imag(w)))
        return jnp.sum(jnp.abs(jnp.cumsum(y, 0))) + jnp.real(jnp.prod(z)) + jnp.var(w) + jnp.linalg.norm(y)

    def curvature(z, w, x):
        return jnp.sum(jnp.imag(jax.grad(loss)(z, w, x) * w))

    add_double(
        "gradients",
        lambda *x: (*jax.grad(loss, (0, 1, 2))(*x), jax.grad(curvature)(*x)),
        complexes(3, 3),
        complexes(3, 3),
        reals(3, 3),
    )


def add_transform_cases():
    f = np.fft
    add(
        "transforms",
        lambda z, x: (
            *(f.fft(z), f.ifft(z, axis=0), f.fft(x, 9, axis=1), f.ifft(z, 2)),
            *(f.rfft(x), f.rfft(x, axis=1), f.rfft(x, 6, axis=0), f.irfft(z), f.irfft(z, 7, axis=1), f.irfft(z, 3)),
            *(f.fft2(z), f.ifft2(z, axes=(2, 0)), f.rfft2(x), f.irfft2(z, (4, 5), axes=(1, 2))),
        ),
        complexes(2, 4, 3),
        reals(2, 4, 3),
        widen=True,
    )
    add_double(
        "frequencies",
        lambda x: (f.fftfreq(5), f.fftfreq(4, 0.1), f.rfftfreq(5, 2), f.rfftfreq(4), f.fftshift(x), f.ifftshift(x, 1)),
        reals(4, 5),
    )

    def loss(z, x):
        g = jnp.fft
        y = g.irfft(g.rfft(x) * g.ifft(z, axis=0), 5) * x + g.irfft(g.rfft(x, 4) * g.fft(z), 5) ** 2
        return jnp.sum(y * y) + jnp.sum(g.irfft(z) ** 3)

    add_double(
        "transform_gradients",
        lambda z, x: (*jax.grad(loss, (0, 1))(z, x), jax.grad(lambda x: jnp.sum(jax.grad(loss, 1)(z, x) ** 2))(x)),
        complexes(2, 3) / 4,
        reals(2, 5) / 4,
    )

    def wave(z, x):
        y = jnp.fft.irfft(jnp.exp(jnp.fft.fft(z).conj()) * jnp.fft.rfft(x), 5)
        return jnp.fft.rfft(y * y) * jax.lax.complex(z.imag, abs(z))

    add_double(
        "batched_tangents",
        lambda z, dz, x: jax.vmap(lambda z, dz: jax.jvp(lambda z: wave(z, x), [z], [dz]))(z, dz),
        complexes(2, 3) / 4,
        complexes(2, 3),
        reals(5),
    )


def add_signal_cases():
    slide = np.lib.stride_tricks.sliding_window_view
    add_double(
        "frames", lambda x: (slide(x, 4, -1)[:, ::3], slide(x, 2, -1)[:, ::5], np.zeros((2, 0, 12))), reals(2, 11)
    )
    tapers = [signal.windows.hann, signal.windows.hamming, signal.windows.blackman, signal.windows.bartlett]
    for n in (0, 1, 6):
        add_double(f"windows_{n}", lambda x: (np.stack([w(len(x), sym) for sym in (1, 0) for w in tapers]),), reals(n))
    add(
        "convolve",
        lambda x, short, long: [
            np.stack([np.convolve(row, taps, mode) for row in x])
            for taps in (short, long)
            for mode in ("full", "same", "valid")
        ],
        reals(2, 6),
        complexes(4),
        reals(9),
    )
    sections = signal.butter(5, 0.3, output="sos")
    add("sosfilt", lambda s, x: (signal.sosfilt(s, x), signal.sosfilt(s, x[0, 0])), sections, reals(2, 3, 9))
    add_double("sosfilt_state", lambda s, x, z: signal.sosfilt(s, x, zi=z), sections, reals(2, 9), reals(3, 2, 2))

    def slopes(s, x):
        """By a complex step, which has no cancellation. SciPy wants each a0 to be 1."""
        steps = np.eye(s.size).reshape(-1, *s.shape) * 1e-30j
        energies = [np.sum(signal.sosfilt((s + h) / (s + h)[:, 3:4], x) ** 2) for h in steps]
        return (np.imag(energies).reshape(s.shape) * 1e30,)

    add_double("sosfilt_gradient", slopes, sections * 2, reals(9))


if __name__ == "__main__":
    add_complex_cases()
    add_transform_cases()
    add_signal_cases()
    arrays["big_endian"] = np.array([1 - 2j, 0.5j], ">c8")
    np.savez(Path(__file__).parent / "fixtures/cases.npz", **arrays)

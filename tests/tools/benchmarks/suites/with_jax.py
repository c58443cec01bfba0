"""Times the suites' kernels with jax.jit, on one core: with_jax.py FOLDER.

with_python.py describes the folder's files. Each time is the better of two runs, one with XLA's defaults and one with
the flags below. JAX has no slices of run-time length, so the triangular kernels mask whole rows.
"""

import functools
import os
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as np
from complex_with_jax import KERNELS
from jax import lax
from with_python import best_times, check, read_arrays

TUNED = "--xla_cpu_prefer_vector_width=512 --xla_cpu_experimental_ynn_fusion_type=individual_dot"
INNER = slice(1, -1)
globals().update(KERNELS)


def repeat(count, state, body):
    return lax.fori_loop(0, count, body, state)


def alternating(relax):
    def step(_, grids):
        b = relax(grids[1], grids[0])
        return relax(grids[0], b), b

    return lambda steps, *grids: repeat(steps, grids, step)


@alternating
def jacobi_1d(to, a):
    return to.at[INNER].set(0.33333 * (a[:-2] + a[INNER] + a[2:]))


@alternating
def jacobi_2d(to, a):
    return to.at[INNER, INNER].set(
        0.2 * (a[INNER, INNER] + a[INNER, :-2] + a[INNER, 2:] + a[2:, INNER] + a[:-2, INNER])
    )


@alternating
def heat_3d(to, a):
    i = INNER
    centre = a[i, i, i]
    pairs = (a[2:, i, i], a[:-2, i, i]), (a[i, 2:, i], a[i, :-2, i]), (a[i, i, 2:], a[i, i, :-2])
    return to.at[i, i, i].set(sum((0.125 * (x - 2 * centre + y) for x, y in pairs), centre))


def fdtd_2d(source, *fields):
    def step(t, state):
        ex, ey, hz = state
        ey = ey.at[0].set(source[t])
        ey = ey.at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)

    return repeat(len(source), fields, step)


def hdiff(f, weight):
    def limited(flux, slope):
        return np.where(flux * slope > 0, 0, flux)

    core = slice(2, -2)
    laplacian = 4 * f[INNER, INNER] - (f[2:, INNER] + f[:-2, INNER] + f[INNER, 2:] + f[INNER, :-2])
    fx = limited(laplacian[1:, INNER] - laplacian[:-1, INNER], f[2:-1, core] - f[1:-2, core])
    fy = limited(laplacian[INNER, 1:] - laplacian[INNER, :-1], f[core, 2:-1] - f[core, 1:-2])
    return f[core, core] - weight * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])


def gemver(a, u1, v1, u2, v2, w, x, y, z):
    b = a + np.outer(u1, v1) + np.outer(u2, v2)
    x = x + 1.2 * (y @ b) + z
    return b, x, w + 1.5 * (b @ x)


def gesummv(a, b, x):
    return 1.5 * (a @ x) + 1.2 * (b @ x)


def atax(a, x):
    return (a @ x) @ a


def bicg(a, p, r):
    return r @ a, a @ p


def mvt(a, x1, x2, y1, y2):
    return x1 + a @ y1, x2 + y2 @ a


def covariance(data):
    centred = data - data.mean(0)
    return centred.T @ centred / (len(data) - 1)


def dot_below(count, x, y):
    return np.where(np.arange(len(x)) < count, x * y, 0).sum()


def cholesky(matrix):
    def row(i, a):
        a = repeat(i, a, lambda j, a: a.at[i, j].set((a[i, j] - dot_below(j, a[i], a[j])) / a[j, j]))
        return a.at[i, i].set(np.sqrt(a[i, i] - dot_below(i, a[i], a[i])))

    return repeat(len(matrix), matrix, row)


def lu(matrix):
    def row(i, a):
        a = repeat(i, a, lambda j, a: a.at[i, j].set((a[i, j] - dot_below(j, a[i], a[:, j])) / a[j, j]))
        return lax.fori_loop(i, len(a), lambda j, a: a.at[i, j].set(a[i, j] - dot_below(i, a[i], a[:, j])), a)

    return repeat(len(matrix), matrix, row)


def gramschmidt(matrix):
    def column(k, state):
        a, q, r = state
        length = np.linalg.norm(a[:, k])
        unit = a[:, k] / length
        shares = np.where(np.arange(n) > k, unit @ a, 0)
        return a - np.outer(unit, shares), q.at[:, k].set(unit), r.at[k].set(shares.at[k].set(length))

    n = matrix.shape[1]
    return repeat(n, (matrix, np.zeros_like(matrix), np.zeros((n, n))), column)[1:]


def trisolv(lower, b):
    return repeat(len(b), np.zeros_like(b), lambda i, x: x.at[i].set((b[i] - lower[i] @ x) / lower[i, i]))


def trmm(a, matrix):
    below = np.arange(len(a))
    return 1.5 * repeat(len(a), matrix, lambda i, b: b.at[i].add(np.where(below > i, a[:, i], 0) @ b))


def durbin(r):
    def step(k, state):
        y, alpha, beta = state
        beta = beta * (1 - alpha * alpha)
        alpha = -(r[k] + dot_below(k, np.roll(r[::-1], k), y)) / beta
        return np.where(np.arange(len(r)) < k, y + alpha * np.roll(y[::-1], k), y).at[k].set(alpha), alpha, beta

    return lax.fori_loop(1, len(r), step, (np.zeros_like(r).at[0].set(-r[0]), -r[0], 1.0))[0]


def seidel_2d(steps, grid):
    def row(i, a):
        three = (a[k, :-2] + a[k, INNER] + a[k, 2:] for k in (i - 1, i + 1))
        a = a.at[i, INNER].set(a[i, INNER] + a[i, 2:] + sum(three))
        return lax.fori_loop(1, len(a) - 1, lambda j, a: a.at[i, j].set((a[i, j] + a[i, j - 1]) / 9), a)

    return repeat(steps, grid, lambda _, a: lax.fori_loop(1, len(a) - 1, row, a))


def solve_columns(u, own, other):
    def forward(state, right):
        pivot = 1 + own - own / 2 * state[0]
        state = own / 2 / pivot, (right + own / 2 * state[1]) / pivot
        return state, state

    ones = np.ones(len(u) - 2)
    rights = other / 2 * (u[INNER, :-2] + u[INNER, 2:]) + (1 - other) * u[INNER, INNER]
    _, factors = lax.scan(forward, (0 * ones, ones), rights)
    _, inside = lax.scan(lambda v, pq: (pq[0] * v + pq[1],) * 2, ones, factors, reverse=True)
    return np.pad(inside, 1, constant_values=1)


def adi(steps, grid):
    return repeat(steps, grid, lambda _, u: solve_columns(solve_columns(u, 8, 4).T, 4, 8).T)


def smooth_columns(x):
    def step(state, drive):
        y = drive + 0.84 * state[0] - 0.61 * state[1]
        return (y, state[0]), y

    start = (np.zeros_like(x[0]),) * 2
    _, down = lax.scan(step, start, 0.1 * x[2:] - 0.06 * x[INNER])
    _, up = lax.scan(step, start, 0.1 * x[INNER] - 0.07 * x[2:], reverse=True)
    return np.pad(down, ((2, 0), (0, 0))) + np.pad(up, ((0, 2), (0, 0)))


def deriche(image):
    return smooth_columns(smooth_columns(image.T).T)


def nussinov(bases):
    def row(done, table):
        def cell(j, table):
            closed = table[i + 1, j - 1] + ((bases[i] + bases[j] == 3) & (j > i + 1))
            split = np.where((k >= i) & (k < j), table[i, :-1] + table[1:, j], 0).max()
            return table.at[i, j].set(np.maximum(closed, split))

        i = n - 1 - done
        return lax.fori_loop(i + 1, n, cell, table)

    n = len(bases)
    k = np.arange(n - 1)
    return repeat(n, np.zeros((n, n), np.int32), row)


def crc16(data):
    def step(crc, byte):
        for _ in range(8):
            crc, byte = np.where((crc ^ byte) & 1, (crc >> 1) ^ 0x8408, crc >> 1), byte >> 1
        return crc, None

    return ~lax.scan(step, np.int32(0xFFFF), data.astype(np.int32))[0] & 0xFFFF


def floyd_warshall(lengths):
    return repeat(len(lengths), lengths, lambda k, paths: np.minimum(paths, paths[:, k, None] + paths[k]))


def arc_distance(theta1, phi1, theta2, phi2):
    h = np.sin((theta2 - theta1) / 2) ** 2 + np.cos(theta1) * np.cos(theta2) * np.sin((phi2 - phi1) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def compute(x, y, a, b, c):
    return np.clip(x, 2, 10) * a + y * b + c


def go_fast(a):
    return a + np.tanh(np.diagonal(a)).sum()


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def azimint_naive(bins, data, radius):
    def ring_mean(i):
        ring = (top * i / bins <= radius) & (radius < top * (i + 1) / bins)
        return np.where(ring, data, 0).sum() / ring.sum()

    top = radius.max()
    return lax.map(ring_mean, np.arange(float(bins)))


def azimint_hist(bins, data, radius):
    least = radius.min()
    ids = np.minimum(((radius - least) * (bins / (radius.max() - least))).astype(int), bins - 1)
    return jax.ops.segment_sum(data, ids, bins) / np.bincount(ids, length=bins)


def spmv(offsets, columns, values, x):
    ids = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets), total_repeat_length=len(values))
    return jax.ops.segment_sum(values * x[columns], ids, len(offsets) - 1, indices_are_sorted=True)


def mandelbrot(steps, xs, ys):
    def step(n, state):
        re, im, last = state
        inside = re * re + im * im < 4
        moved = re * re - im * im + xs, 2 * re * im + ys[:, None], n
        return tuple(np.where(inside, new, old) for new, old in zip(moved, (re, im, last), strict=True))

    zero = np.zeros((len(ys), len(xs)))
    counts = repeat(steps, (zero, zero, zero.astype(int)), step)[2]
    return np.where(counts == steps - 1, 0, counts)


def nbody(steps, masses, positions, velocities):
    def apart(p):
        return [p[None, :, axis] - p[:, None, axis] for axis in range(3)]

    def pull(p):
        r2 = sum(d * d for d in apart(p)) + 0.01
        return np.stack([(d * masses / (r2 * np.sqrt(r2))).sum(1) for d in apart(p)], 1)

    def leap(state, _):
        p, v, a = state
        v = v + a * (dt / 2)
        p = p + v * dt
        a = pull(p)
        v = v + a * (dt / 2)
        binding = np.outer(masses, masses) / np.sqrt(sum(d * d for d in apart(p)))
        return (p, v, a), (0.5 * (masses[:, None] * v * v).sum(), -np.triu(binding, 1).sum())

    dt = 0.002
    return lax.scan(leap, (positions, velocities, pull(positions)), length=steps)[1]


def lse(x):
    top = x.max()
    return top + np.log(np.exp(x - top).sum())


def gmm(alpha, mu, q, lower, x):
    d = x.shape[1]
    j = np.arange(d)
    i = j[:, None]
    place = np.where(i > j, j * d - j * (j + 1) // 2 + i - j - 1, 0)
    factor = np.where(i > j, lower[:, place], np.where(i == j, np.exp(q)[:, :, None], 0))
    z = np.einsum("kij,knj->kni", factor, x - mu[:, None])
    beta = (alpha + q.sum(1))[:, None] - 0.5 * (z * z).sum(2)
    prior = 0.5 * ((np.exp(q) ** 2).sum() + (lower**2).sum())
    return jax.nn.logsumexp(beta, 0).sum() - len(x) * jax.nn.logsumexp(alpha) - prior


def ode(x, start, steps):
    def rate(y):
        return x * np.pad(y[:-1], (1, 0), constant_values=1)

    def step(_, y):
        k1 = rate(y)
        k2 = rate(y + h / 2 * k1)
        k3 = rate(y + h / 2 * k2)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(y + h * k3))

    h = 2 / steps
    return repeat(steps, start, step)


lse_grad = jax.grad(lse)
gmm_grad = jax.grad(gmm, argnums=(0, 1, 2, 3))
ode_grad = jax.grad(lambda x, start, steps: ode(x, start, steps)[-1])


def time_kernel(path, kernel):
    """Microseconds. Counts are constants to JAX, though weft gets them at run time."""
    inputs, outputs = read_arrays(path)
    arguments = [np.asarray(x) if x.ndim else int(x) for x in inputs]
    counts = [number for number, x in enumerate(inputs) if not x.ndim]
    run = functools.partial(jax.jit(kernel, static_argnums=counts), *arguments)
    check(path.stem, run(), outputs)
    return best_times({path: lambda: jax.block_until_ready(run())}, turns=3)[path]


def main(kernels):
    folder = Path(sys.argv[1])
    paths = sorted(path for path in folder.glob("*.arrays") if path.stem in kernels)
    if sys.argv[2:] == ["--once"]:
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        print(*(time_kernel(path, kernels[path.stem]) for path in paths))
        return
    command = [sys.executable, *sys.argv, "--once"]
    runs = [subprocess.check_output(command, env=os.environ | {"XLA_FLAGS": flags}).split() for flags in ("", TUNED)]
    lines = (f"{path.stem} JAX {min(map(float, times))}\n" for path, *times in zip(paths, *runs, strict=True))
    (folder / "times").write_text("".join(lines))


if __name__ == "__main__":
    main(globals())

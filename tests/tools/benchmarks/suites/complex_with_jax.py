"""NPBench's kernels on complex numbers, for with_jax.py."""

import itertools

import jax.numpy as np
from jax import lax


def iterate(steps, xs, ys, body):
    c = xs + 1j * ys[:, None]
    return lax.fori_loop(0, steps, lambda step, state: body(step, c, *state), (0 * c, np.zeros(c.shape, int)))


def mandelbrot1(steps, xs, ys):
    def body(step, c, z, last):
        inside = abs(z) < 2
        return np.where(inside, z * z + c, z), np.where(inside, step, last)

    z, counts = iterate(steps, xs, ys, body)
    return z, np.where(counts == steps - 1, 0, counts)


def mandelbrot2(steps, xs, ys):
    def body(step, c, z, escape):
        z = np.where(escape == 0, z * z + c, z)
        return z, np.where((escape == 0) & (abs(z) > 2), step + 1, escape)

    z, counts = iterate(steps, xs, ys, body)
    return np.where(counts == 0, 0, z), counts


def stockham_fft(radix, stages, y):
    def roots(columns, order):
        return np.exp(-2j * np.pi * np.outer(np.arange(radix), np.arange(columns)) / order)

    for done in (radix**stage for stage in range(stages)):
        turned = y.reshape(done, radix, -1).swapaxes(0, 1) * roots(done, done * radix)[..., None]
        y = (roots(radix, radix) @ turned.reshape(radix, -1)).ravel()
    return y


def self_energies(neighbours, dh, g, d):
    sigma = np.zeros_like(g)
    near = g[:, :, neighbours]
    terms = np.array([*itertools.product(range(len(d)), *[range(dh.shape[2])] * 2)])
    for w in range(d.shape[1]):

        def add(total, term, w=w):
            q, i, j = term
            left = near[:, : g.shape[1] - w] @ dh[:, :, i]
            return total + (left @ (dh[:, :, j] * d[q, w, :, :, i, j][..., None, None])).sum(3), None

        sigma = sigma.at[:, w:].set(lax.scan(add, sigma[:, w:], terms)[0])
    return sigma


def contour_integral(hamiltonian, points, y):
    exponents = (len(hamiltonian) - 1) / 2 - np.arange(len(hamiltonian))

    def add(moments, z):
        x = np.linalg.solve(((z**exponents)[:, None, None] * hamiltonian).sum(0), y)
        x = np.where(abs(z) < 1, -x, x)
        return (moments[0] + x, moments[1] + z * x), None

    return lax.scan(add, (0 * y, 0 * y), points)[0]


KERNELS = {f.__name__: f for f in (mandelbrot1, mandelbrot2, stockham_fft, self_energies, contour_integral)}

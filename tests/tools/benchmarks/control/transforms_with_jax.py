"""Times the Jacobian and the rollouts with jax.jit, on one core: transforms_with_jax.py FOLDER.

The method is that of suites/with_jax.py.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "suites"))

from with_jax import jax, lax, main, np


def rate(x, u):
    cart, pole, length, gravity = 1, 0.1, 0.5, 9.81
    s, c = np.sin(x[1]), np.cos(x[1])
    swing = pole * length * x[3] * x[3]
    mass = cart + pole * s * s
    push = (u[0] + s * (swing + pole * gravity * c)) / mass
    turn = -(c * (u[0] + swing * s) + (cart + pole) * gravity * s) / (length * mass)
    return np.stack([x[2], x[3], push, turn])


def step(x, u, dt=0.02):
    k1 = rate(x, u)
    k2 = rate(x + dt / 2 * k1, u)
    k3 = rate(x + dt / 2 * k2, u)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + rate(x + dt * k3, u))


def rollout(start, forces):
    return lax.scan(lambda x, u: (step(x, u), None), start, forces)[0]


KERNELS = {
    "jacobian": jax.jacfwd(lambda p, t: p[0] * np.exp(-p[1] * t) + p[2]),
    "rollouts": jax.vmap(rollout, in_axes=(0, None)),
}

if __name__ == "__main__":
    main(KERNELS)

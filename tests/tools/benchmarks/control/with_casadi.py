"""Generates C for the steps of models.hpp and for their Jacobians, and builds it: with_casadi.py LIBRARY."""

import os
import subprocess
import sys
from pathlib import Path

import casadi as ca


def cart_pole(x, u):
    cart, pole, length, gravity = 1, 0.1, 0.5, 9.81
    s, c = ca.sin(x[1]), ca.cos(x[1])
    swing = pole * length * x[3] * x[3]
    mass = cart + pole * s * s
    return ca.vertcat(
        x[2],
        x[3],
        (u[0] + s * (swing + pole * gravity * c)) / mass,
        -(c * (u[0] + swing * s) + (cart + pole) * gravity * s) / (length * mass),
    )


def quadrotor(x, u):
    mass, gravity, arm, drag, roll_inertia, yaw_inertia = 0.5, 9.81, 0.175, 0.0245, 0.0023, 0.004
    s, e, v, w = x[3], x[4:7], x[7:10], x[10:]
    (i, j, k), (p, q, r) = ca.vertsplit(e), ca.vertsplit(w)
    coupling = (yaw_inertia - roll_inertia) / roll_inertia
    thrust = ca.sum1(u) * (2 / mass)
    return ca.vertcat(
        v,
        -0.5 * ca.dot(e, w),
        0.5 * (s * w + ca.cross(e, w)),
        thrust * (i * k + s * j),
        thrust * (j * k - s * i),
        thrust * (0.5 - i * i - j * j) - gravity,
        (u[1] - u[3]) * (arm / roll_inertia) - coupling * q * r,
        (u[2] - u[0]) * (arm / roll_inertia) + coupling * p * r,
        (u[0] - u[1] + u[2] - u[3]) * (drag / yaw_inertia),
    )


def functions(rate, states, controls, dt):
    """Scalar expressions, which are CasADi's fastest, with common subexpressions removed."""
    x, u = ca.SX.sym("x", states), ca.SX.sym("u", controls)
    k1 = rate(x, u)
    k2 = rate(x + dt / 2 * k1, u)
    k3 = rate(x + dt / 2 * k2, u)
    step = x + dt / 6 * (k1 + 2 * (k2 + k3) + rate(x + dt * k3, u))
    slopes = ca.densify(ca.jacobian(step, ca.vertcat(x, u)))
    for name, results in ("step", [step]), ("jacobian", [slopes[:, :states], slopes[:, states:]]):
        yield ca.Function(f"{rate.__name__}_{name}", [x, u], results, {"cse": True})


def main():
    library = Path(sys.argv[1])
    generator = ca.CodeGenerator("generated.c")
    for function in *functions(cart_pole, 4, 1, 0.02), *functions(quadrotor, 13, 4, 0.05):
        generator.add(function)
    source = generator.generate(f"{library.parent}/")
    flags = ["-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library, "-lm"], check=True)


if __name__ == "__main__":
    main()

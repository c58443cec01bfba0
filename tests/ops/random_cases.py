"""Random draws, from JAX's implementation of the same generator."""

import jax
import numpy as np
import scipy.special as sp
from fixture import Array, Cases
from jax.extend.random import threefry_2x32

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_threefry_partitionable", True)


def normal(key: Array, n: int, dtype: type) -> Array:
    """The quantile at the middle of the uniform draw's step."""
    centred = 2 * np.float64(jax.random.uniform(key, (n,), dtype)) - 1 + np.finfo(dtype).eps
    return (np.sqrt(2) * sp.erfinv(centred)).astype(dtype)


def integers(key: Array, low: int, high: int, n: int, dtype: type) -> Array:
    """low + floor(span * fraction), in Python's exact integers."""
    digits = fraction = 0
    for half in [0, 2**32 - 1][: 2 if np.iinfo(dtype).bits == 64 else 1]:
        block = np.array(threefry_2x32(key, np.array([[half] * n, range(n)], np.uint32))).astype(object)
        fraction, digits = fraction << 64 | block[0] << 32 | block[1], digits + 64
    return (int(low) + ((int(high) - int(low)) * fraction >> digits)).astype(dtype)


def add_cases(cases: Cases) -> None:
    random = jax.random
    for seed in [0, 7, -3, 2**40 + 5]:
        cases.add("rng_key", lambda seed: random.PRNGKey(seed), np.int64(seed))
    key = np.array(random.PRNGKey(2**40 + 5))
    cases.add("rng_split", lambda k, i: (*random.split(k, 3), random.fold_in(k, i)), key, np.int32(1000))
    for n in map(np.int32, [0, 19]):
        cases.add(
            "rng_exact",
            lambda k, n: (
                *(random.bits(k, (n,), t) for t in (np.uint8, np.uint32, np.uint64)),
                *(random.uniform(k, (n, 2), np.float32), random.uniform(k, (3,), np.float64)),
                random.bernoulli(k, np.float32(0.3), (n,)),
            ),
            key,
            n,
        )
        cases.add("rng_normal", lambda k, n: (normal(k, n, np.float32), normal(k, n, np.float64)), key, n, ulps=12)
        cases.add("rng_permutation", lambda k, n: np.argsort(np.array(random.bits(k, (n,), np.uint64))), key, n)
    cases.error("rng_exact", "has a negative extent", key, np.int32(-1))

    for name, t, ranges in [
        ("rng_int8", np.int8, [(-128, 128), (3, 4), (-5, 5)]),
        ("rng_int64", np.int64, [(-(2**63), 2**63 - 1), (0, 3 * 2**61), (-5, 5)]),
    ]:
        for bounds in ranges:
            cases.add(name, lambda k, low, high, t=t: integers(k, low, high, 13, t), key, *map(np.int64, bounds))
        cases.error(name, "rng::integers: the range [4, 4) is empty", key, np.int64(4), np.int64(4))
    for low, high in [(-129, 0), (0, 129)]:
        cases.error("rng_int8", f"[{low}, {high}) does not fit", key, np.int64(low), np.int64(high))

"""Fits the polynomials of the vector maths, and prints them as include/weft/simd/math/coefficients.hpp.

Usage: python tests/tools/accuracy/fit.py | clang-format > include/weft/simd/math/coefficients.hpp
Each fit's error, in units of the type's epsilon, goes to standard error.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

mp.mp.dps = 60

Real = Any  # mpmath has no annotations.
Function = Callable[[Real], Real]

FLOAT, DOUBLE = 24, 53  # significant bits
GRID = 600


@dataclass(frozen=True)
class Domain:
    low: Real
    high: Real
    terms: int


@dataclass(frozen=True)
class Fit:
    """A polynomial P close to `target`. `weight` turns P's error into the relative error of the final result."""

    name: str
    meaning: str
    target: Function
    weight: Function
    single: Domain
    double: Domain | None


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.polyval(list(reversed(coefficients)), x)


def to_bits(x: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +x


def minimax(fit: Fit, domain: Domain, bits: int) -> list[Real]:
    """Remez's exchange algorithm on a grid of Chebyshev nodes. The lowest degree comes first."""
    middle, radius = mp.mpf(domain.high + domain.low) / 2, mp.mpf(domain.high - domain.low) / 2
    xs = [middle - radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID)) for i in range(GRID)]
    ys = [fit.target(x) for x in xs]
    weights = [abs(fit.weight(x)) for x in xs]

    def errors_of(coefficients: Sequence[Real]) -> list[Real]:
        return [(evaluate(coefficients, x) - y) * w for x, y, w in zip(xs, ys, weights, strict=True)]

    n = domain.terms
    reference = [(2 * i + 1) * GRID // (2 * n + 3) for i in range(n + 1)]
    for _ in range(30):
        rows = [[xs[i] ** k for k in range(n)] + [(-1) ** row / weights[i]] for row, i in enumerate(reference)]
        coefficients = list(mp.lu_solve(rows, [ys[i] for i in reference]))[:n]
        errors = errors_of(coefficients)
        sizes = [abs(error) for error in errors]
        runs = groupby(range(GRID), key=[error > 0 for error in errors].__getitem__)
        peaks = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(peaks) > n + 1:
            peaks.pop(0 if sizes[peaks[0]] < sizes[peaks[-1]] else -1)
        if peaks == reference:
            break
        reference = peaks

    rounded = [to_bits(c, bits) for c in coefficients]
    worst = max(map(abs, errors_of(rounded))) * 2 ** (bits - 1)
    print(f"{fit.name:16} {bits} bits {n:3} terms {float(worst):8.3f}", file=sys.stderr)
    return rounded


def odd(name: str, meaning: str, f: Function, reach: Real, single: int, double: int) -> Fit:
    """f(x) = x + x^3 P(x^2) for |x| <= reach."""
    return Fit(
        name,
        f"{meaning}(x) = x + x^3 P(x^2) for |x| <= {float(reach):.3g}",
        lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)),
        Domain(0, reach**2, single),
        Domain(0, reach**2, double),
    )


def even(name: str, meaning: str, f: Function, reach: Real, single: int, double: int) -> Fit:
    """f(x) = 1 + x^2 P(x^2) for |x| <= reach."""
    return Fit(
        name,
        f"{meaning} = 1 + x^2 P(x^2) for |x| <= {float(reach):.3g}",
        lambda z: (f(mp.sqrt(z)) - 1) / z,
        lambda z: z / f(mp.sqrt(z)),
        Domain(0, reach**2, single),
        Domain(0, reach**2, double),
    )


def log_series(z: Real) -> Real:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def scaled_erfc(q: Real) -> Real:
    x = 3 * (1 + q) / (1 - q)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)


def scaled_ndtr(q: Real) -> Real:
    x = 4 * (1 + q) / (1 - q)
    return mp.ncdf(-x) * mp.exp(x * x / 2) * (x + 4)


def normal_over_uniform(t: Real) -> Real:
    x = mp.sqrt(-mp.expm1(8 - (16 / (t + 4)) ** 2))
    return mp.sqrt(2) * mp.erfinv(x) / x


def lgamma_without_zeros(t: Real) -> Real:
    return mp.loggamma(t + 1.5) / (t * t - 0.25)


def stirling_remainder(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


# The reductions round their quotient, so a remainder can lie slightly beyond its nominal interval.
EXP_REACH = mp.ln2 / 2 * 1.001
TRIGONOMETRIC_REACH = mp.pi / 4 * 1.01
LOG_REACH = (3 - 2 * mp.sqrt(2)) ** 2

FITS = [
    Fit(
        "exp",
        "exp(x) = 1 + x + x^2 P(x) for |x| <= ln(2) / 2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        Domain(-EXP_REACH, EXP_REACH, 5),
        Domain(-EXP_REACH, EXP_REACH, 11),
    ),
    Fit(
        "log",
        "log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2) for |s| <= 0.172",
        log_series,
        lambda z: z / 2,
        Domain(0, LOG_REACH, 3),
        Domain(0, LOG_REACH, 7),
    ),
    Fit(
        "precise_log",
        "log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(s^2) for |s| <= 0.172",
        lambda z: (log_series(z) - mp.mpf(2) / 3) / z,
        lambda z: z * z / 2,
        Domain(0, LOG_REACH, 3),
        Domain(0, LOG_REACH, 8),
    ),
    odd("sinh", "sinh", mp.sinh, 1, 3, 7),
    odd("tanh", "tanh", mp.tanh, EXP_REACH / 2, 2, 6),
    odd("sin", "sin", mp.sin, TRIGONOMETRIC_REACH, 3, 6),
    even("cos", "cos(x)", mp.cos, TRIGONOMETRIC_REACH, 4, 7),
    even("cot", "x cot(x)", lambda x: x * mp.cot(x), TRIGONOMETRIC_REACH, 5, 9),
    odd("arcsin", "arcsin", mp.asin, 0.5, 5, 12),
    odd("arctan", "arctan", mp.atan, 1, 8, 20),
    Fit(
        "erf",
        "erf(x) = x + x P(x^2) for |x| <= 1",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        Domain(0, 1, 6),
        Domain(0, 1, 12),
    ),
    Fit(
        "erf_tail",
        "erf(x) = 1 - 2^P(x - 1) for 1 <= x <= 4",
        lambda t: mp.log(mp.erfc(t + 1), 2),
        lambda t: mp.erfc(t + 1) * mp.ln2,
        Domain(0, 3, 7),
        None,
    ),
    Fit(
        "erfc",
        "erfc(x) = exp(-x^2) (1 + P((x - 3) / (x + 3))) / (1 + 2 x) from x = 0.5 until it underflows",
        lambda q: scaled_erfc(q) - 1,
        lambda q: 1 / scaled_erfc(q),
        Domain(-0.715, 0.556, 9),
        Domain(-0.715, 0.804, 22),
    ),
    Fit(
        "ndtr",
        "ndtr(-x) = exp(-x^2 / 2) P((x - 4) / (x + 4)) / (x + 4) from x = 0 until it underflows",
        scaled_ndtr,
        lambda q: 1 / scaled_ndtr(q),
        Domain(-1, 0.568, 10),
        Domain(-1, 0.814, 23),
    ),
    # weft::rng::normal promises its results for ever, so this fit must not change.
    Fit(
        "normal",
        "sqrt(2) erfinv(x) = x P(16 / sqrt(8 - log(1 - x^2)) - 4) for |x| <= 1 - epsilon",
        normal_over_uniform,
        lambda t: 1 / normal_over_uniform(t),
        Domain(-0.686, 1.6568, 14),
        Domain(-1.572, 1.656854249, 38),
    ),
    Fit(
        "lgamma",
        "lgamma(x) = (x - 1) (x - 2) P(x - 1.5) for 1 <= x <= 2",
        lgamma_without_zeros,
        lambda t: 1 / lgamma_without_zeros(t),
        Domain(-0.5, 0.5, 10),
        Domain(-0.5, 0.5, 21),
    ),
    Fit(
        "stirling",
        "lgamma(x) = (x - 0.5) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 8",
        stirling_remainder,
        lambda z: mp.sqrt(z) / mp.loggamma(1 / mp.sqrt(z)),
        Domain(0, 1 / 64, 2),
        Domain(0, 1 / 64, 6),
    ),
]


def parts(value: Real, widths: Sequence[int]) -> list[Real]:
    """Numbers of so many bits each whose sum is close to `value`."""
    result: list[Real] = []
    for width in widths:
        result.append(to_bits(value - sum(result), width))
    return result


SUMS = [
    ("ln2", "ln(2); the first part times any exponent is exact", mp.ln2, [15, FLOAT], [40, DOUBLE]),
    ("log10_2", "log10(2); the first part times any exponent is exact", mp.log10(2), [15, FLOAT], [40, DOUBLE]),
    ("two_thirds", "2 / 3", mp.mpf(2) / 3, [FLOAT] * 2, [DOUBLE] * 2),
    ("half_pi", "pi / 2", mp.pi / 2, [FLOAT] * 3, [DOUBLE] * 3),
    (
        "half_pi_unfused",
        "pi / 2; each part but the last times an integer below 2^13 (2^20 in double) is exact",
        mp.pi / 2,
        [11] * 4 + [FLOAT],
        [33] * 3 + [DOUBLE],
    ),
]

OPENING = """\
// The polynomials and split constants of the vector maths. Generated by tests/tools/accuracy/fit.py: do not edit.
#pragma once

#include <array>

namespace weft::detail::simd::fitted {

template <class T>
constexpr auto by_type(auto for_float, auto for_double) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return for_float;
  } else {
    return for_double;
  }
}

// A polynomial P lists its lowest degree first. A constant is the sum of its parts.
// NOLINTBEGIN(modernize-use-std-numbers)
"""


def declare(name: str, meaning: str, single: Sequence[Real], double: Sequence[Real] | None) -> str:
    floats = "std::array{" + ", ".join(f"{float(c):.8e}F" for c in single) + "}"
    if double is None:
        return f"/// {meaning}\ninline constexpr auto {name} = {floats};\n"
    doubles = "std::array{" + ", ".join(f"{float(c):.16e}" for c in double) + "}"
    return f"/// {meaning}\ntemplate <class T>\ninline constexpr auto {name} = by_type<T>({floats}, {doubles});\n"


def main() -> None:
    print(OPENING)
    for fit in FITS:
        single = minimax(fit, fit.single, FLOAT)
        double = minimax(fit, fit.double, DOUBLE) if fit.double else None
        print(declare(fit.name, fit.meaning, single, double))
    for name, meaning, value, single_widths, double_widths in SUMS:
        print(declare(name, meaning, parts(value, single_widths), parts(value, double_widths)))
    print("// NOLINTEND(modernize-use-std-numbers)\n\n}  // namespace weft::detail::simd::fitted")


if __name__ == "__main__":
    main()

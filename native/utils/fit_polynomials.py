"""Fits the polynomials of the inline math functions, and prints lib/Math/Polynomials.h.

python native/utils/fit_polynomials.py | clang-format > native/lib/Math/Polynomials.h
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mpmath import cos, erf, erfc, expm1, log, log1p, mp, mpf, pi, sin, sqrt
from numpy.typing import NDArray

Array = NDArray[np.float64]

mp.dps = 50
GRID_POINTS = 400
ROUNDS = 100


@dataclass(frozen=True)
class Fit:
    """P close to `function` on [low, high], where an error in P counts `weight` times."""

    name: str
    formula: str
    function: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    low: float
    high: float
    terms: dict[int, int]  # by the width of the float type


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's method: least squares, with ever more weight where the error is largest."""
    emphasis = np.ones(len(target))
    for _ in range(ROUNDS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - target)
        emphasis /= emphasis.sum()
    return np.asarray(solution)


def solve(fit: Fit, width: int) -> list[float]:
    """Rounds the coefficients from the lowest, each time correcting those that remain."""
    middle, radius = (mpf(fit.high) + fit.low) / 2, (mpf(fit.high) - fit.low) / 2
    grid = [middle - radius * cos(pi * (i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    points = [(x, fit.function(x), fit.weight(x)) for x in grid]
    terms, scale = fit.terms[width], fit.high
    basis = np.array([[float(w * (x / scale) ** k) for k in range(terms)] for x, _, w in points])
    coefficients = [mpf(0)] * terms
    # Doubles suffice for the corrections, once a first fit has made the errors small.
    for step in range(-1, terms):
        errors = [float((y - mp.polyval(coefficients[::-1], x)) * w) for x, y, w in points]
        first = max(step, 0)
        for k, change in enumerate(minimax(basis[:, first:], np.array(errors)), first):
            coefficients[k] += mpf(change) / scale**k
        if step >= 0:
            coefficients[step] = mpf(np.dtype(f"float{width}").type(coefficients[step]).item())
    return [float(c) for c in coefficients]


def per_ulp_near_one(x: mpf) -> mpf:
    return 2 if x < 0 else 1


def exp_tail(r: mpf) -> mpf:
    return (expm1(r) - r) / r**2


def exp2_tail(r: mpf) -> mpf:
    return (2**r - 1) / r


def log_tail(f: mpf) -> mpf:
    return (log1p(f) - f) / f**2


def log_weight(f: mpf) -> mpf:
    return f**2 / abs(log1p(f))


HALF_LN2 = 0.3467
LOG_RANGE = (-0.2929, 0.4143)
EIGHTH_TURN_SQUARED = 0.84**2  # a little over, as the count of quarter turns is inexact

FITS = [
    Fit(
        "Exp",
        "exp(r) = 1 + r + r^2 P(r)",
        exp_tail,
        lambda r: r**2 * per_ulp_near_one(r),
        -HALF_LN2,
        HALF_LN2,
        {32: 4, 64: 10},
    ),
    Fit(
        "Expm1",
        "exp(r) - 1 = r + r^2 P(r)",
        exp_tail,
        lambda r: r**2 / abs(expm1(r)),
        -HALF_LN2,
        HALF_LN2,
        {32: 5, 64: 11},
    ),
    Fit(
        "Exp2",
        "2^r = 1 + r P(r)",
        exp2_tail,
        lambda r: abs(r) * per_ulp_near_one(r),
        -0.5,
        0.5,
        {32: 5, 64: 11},
    ),
    Fit("Log", "log(1 + f) = f + f^2 P(f)", log_tail, log_weight, *LOG_RANGE, {32: 8, 64: 21}),
    Fit("PowExp2", "As Exp2, for a result in f32", exp2_tail, abs, -0.5, 0.5, {64: 7}),
    Fit("PowLog", "As Log, for a result in f32", log_tail, log_weight, *LOG_RANGE, {64: 13}),
    Fit(
        "Sin",
        "sin(r) = r + r^3 P(r^2)",
        lambda s: (sin(sqrt(s)) / sqrt(s) - 1) / s,
        abs,
        0,
        EIGHTH_TURN_SQUARED,
        {32: 3, 64: 6},
    ),
    Fit(
        "Cos",
        "cos(r) = 1 + r^2 P(r^2)",
        lambda s: (cos(sqrt(s)) - 1) / s,
        abs,
        0,
        EIGHTH_TURN_SQUARED,
        {32: 4, 64: 7},
    ),
    Fit(
        "Erf",
        "erf(a) = 1 - exp(-a - a P(a))",
        lambda a: -log(erfc(a)) / a - 1,
        lambda a: a * erfc(a) / erf(a),
        0,
        4,
        {32: 9},
    ),
]


def main() -> None:
    print("// Written by native/utils/fit_polynomials.py. Coefficients go from the lowest power.\n")
    print("#ifndef TRITON_RISCV_LIB_MATH_POLYNOMIALS_H")
    print("#define TRITON_RISCV_LIB_MATH_POLYNOMIALS_H\n\nnamespace mlir::trv {\n")
    for fit in FITS:
        print(f"/// {fit.formula}")
        for width in fit.terms:
            numbers = ", ".join(map(repr, solve(fit, width)))
            print(f"constexpr double k{fit.name}F{width}[] = {{{numbers}}};")
        print()
    print("} // namespace mlir::trv\n\n#endif")


if __name__ == "__main__":
    main()

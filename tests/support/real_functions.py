"""The libdevice functions that are not exact: their definitions, domains and error bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan, pi

import mpmath as mp
import numpy as np

PRECISION = 120  # bits of the references


@dataclass(frozen=True)
class Function:
    exact: Callable
    #: For each argument, the range where most happens. A range of ints gives integers.
    ranges: list
    #: The most error allowed in f32 and in f64, in ulp.
    bounds: tuple
    #: The results at 0, -0, inf and -inf.
    edges: tuple = ()
    #: Arguments of any size are tried up to this one, past which the reference is too slow.
    reach: float = inf
    #: Errors count in ulp of at least this, for functions that libm is not accurate near zeros of.
    floor: float = 0.0


def erfc(x):
    return mp.erfc(max(min(x, 1e3), -1e3))


def erfcx(x):
    return 1 / (x * mp.sqrt(mp.pi)) if x > 1e12 else mp.exp(x * x) * mp.erfc(x)


def erfcinv(q):
    if not 0 < q < 2:
        return {0: inf, 2: -inf}.get(q, nan)
    if q > 1e-6:
        return mp.erfinv(1 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def cbrt(x):
    return mp.sign(x) * mp.cbrt(abs(x))


def norm(*sides):
    return mp.norm(sides)


def rnorm(*sides):
    return 1 / mp.norm(sides)


def gamma(x):
    return nan if x < 0 and x == int(x) else mp.gamma(x)


def lgamma(x):
    return inf if x < 0 and x == int(x) else mp.loggamma(x).real


def bessel_y(order, x):
    return mp.bessely(order, x) if x > 0 else nan


def exponential(base):
    return lambda x: mp.power(base(), max(min(x, 1e4), -1e4))


ODD = (0.0, -0.0)
GROWING, LOGARITHM = (1, 1, inf, 0.0), (-inf, -inf, inf, nan)
SIDE, UNIT, ORDER = (-9.0, 9.0), (-1.0, 1.0), (0, 6)
WAVE = {"reach": 1e3, "floor": 1.0}

FUNCTIONS = {
    "acos": Function(mp.acos, [UNIT], (1.5, 1), (pi / 2, pi / 2, nan, nan)),
    "acosh": Function(mp.acosh, [(1.0, 9.0)], (2.5, 2.5), (nan, nan, inf, nan)),
    "asin": Function(mp.asin, [UNIT], (1.5, 1), (*ODD, nan, nan)),
    "asinh": Function(mp.asinh, [SIDE], (2.5, 2.5), (*ODD, inf, -inf)),
    "atan": Function(mp.atan, [SIDE], (1.5, 1), (*ODD, pi / 2, -pi / 2)),
    "atan2": Function(mp.atan2, [SIDE, SIDE], (2, 1)),
    "atanh": Function(mp.atanh, [UNIT], (2.5, 2.5), (*ODD, nan, nan)),
    "cbrt": Function(cbrt, [SIDE], (1.5, 4), (*ODD, inf, -inf)),
    "cos": Function(mp.cos, [(-1e6, 1e6)], (2, 2), (1, 1, nan, nan)),
    "cosh": Function(mp.cosh, [(-90.0, 90.0)], (2, 2), (1, 1, inf, inf), reach=1e3),
    "cospi": Function(mp.cospi, [SIDE], (1, 2), (1, 1, nan, nan)),
    "cyl_bessel_i0": Function(
        lambda x: mp.besseli(0, x), [(-40.0, 40.0)], (1, 10), (1, 1, inf, inf), reach=1e3
    ),
    "cyl_bessel_i1": Function(
        lambda x: mp.besseli(1, x), [(-40.0, 40.0)], (1, 10), (*ODD, inf, -inf), reach=1e3
    ),
    "erf": Function(mp.erf, [(-4.5, 4.5)], (2, 1.5), (*ODD, 1, -1), reach=1e30),
    "erfc": Function(erfc, [(-4.0, 28.0)], (4, 5), (1, 1, 0.0, 2)),
    "erfcinv": Function(erfcinv, [(0.0, 2.0)], (1, 4), (inf, inf, nan, nan)),
    "erfcx": Function(erfcx, [(-10.0, 30.0)], (1, 6), (1, 1, 0.0, inf), reach=1e15),
    "erfinv": Function(
        lambda x: mp.erfinv(x) if abs(x) <= 1 else nan, [UNIT], (1, 4), (*ODD, nan, nan)
    ),
    "exp": Function(exponential(lambda: mp.e), [(-105.0, 90.0)], (2.5, 1.5), GROWING),
    "exp10": Function(exponential(lambda: 10), [(-46.0, 39.0)], (1, 2), GROWING),
    "exp2": Function(exponential(lambda: 2), [(-152.0, 130.0)], (2.5, 1.5), GROWING),
    "expm1": Function(mp.expm1, [(-20.0, 90.0)], (2, 2), (*ODD, inf, -1), reach=1e3),
    "hypot": Function(norm, [SIDE] * 2, (1, 1)),
    "j0": Function(mp.j0, [SIDE], (4, 4), (1, 1, 0.0, 0.0), **WAVE),
    "j1": Function(mp.j1, [SIDE], (4, 4), (*ODD, 0.0, -0.0), **WAVE),
    "jn": Function(mp.besselj, [ORDER, SIDE], (4, 4), **WAVE),
    "lgamma": Function(lgamma, [(-9.0, 40.0)], (7, 7), (inf, inf, inf, inf)),
    "log": Function(mp.log, [(0.0, 4.0)], (1.5, 1.5), LOGARITHM),
    "log10": Function(mp.log10, [(0.0, 4.0)], (2.5, 2.5), LOGARITHM),
    "log1p": Function(mp.log1p, [(-1.0, 4.0)], (1.5, 1.5), (*ODD, inf, nan)),
    "log2": Function(lambda x: mp.log(x, 2), [(0.0, 4.0)], (1.5, 1.5), LOGARITHM),
    "norm3d": Function(norm, [SIDE] * 3, (1, 2)),
    "norm4d": Function(norm, [SIDE] * 4, (1, 2)),
    "normcdf": Function(
        lambda x: erfc(-x / mp.sqrt(2)) / 2, [(-40.0, 6.0)], (1, 6), (0.5, 0.5, 1, 0.0)
    ),
    "normcdfinv": Function(
        lambda p: -mp.sqrt(2) * erfcinv(2 * p), [(0.0, 1.0)], (1, 5), (-inf, -inf, nan, nan)
    ),
    "pow": Function(mp.power, [(0.0, 4.0), (-70.0, 70.0)], (1, 1), reach=1e9),
    "rcbrt": Function(lambda x: 1 / cbrt(x), [SIDE], (1, 1.5), (inf, -inf, 0.0, -0.0)),
    "rhypot": Function(rnorm, [SIDE] * 2, (1, 2)),
    "rnorm3d": Function(rnorm, [SIDE] * 3, (1, 3)),
    "rnorm4d": Function(rnorm, [SIDE] * 4, (1, 3)),
    "rsqrt": Function(lambda x: 1 / mp.sqrt(x), [(0.0, 4.0)], (1.5, 1.5), (inf, -inf, 0.0, nan)),
    "sin": Function(mp.sin, [(-1e6, 1e6)], (2, 2), (*ODD, nan, nan)),
    "sinh": Function(mp.sinh, [(-90.0, 90.0)], (3, 3), (*ODD, inf, -inf), reach=1e3),
    "sinpi": Function(mp.sinpi, [SIDE], (1, 2), (*ODD, nan, nan)),
    "tan": Function(mp.tan, [(-1e6, 1e6)], (4, 4), (*ODD, nan, nan)),
    "tanh": Function(mp.tanh, [(-10.0, 10.0)], (3, 3), (*ODD, 1, -1), reach=1e30),
    "tgamma": Function(gamma, [(-20.0, 36.0)], (8, 9), (inf, -inf, inf, nan), reach=1e3),
    "y0": Function(lambda x: bessel_y(0, x), [(0.0, 9.0)], (4, 4), (-inf, -inf, 0.0, nan), **WAVE),
    "y1": Function(lambda x: bessel_y(1, x), [(0.0, 9.0)], (4, 4), (-inf, -inf, 0.0, nan), **WAVE),
    "yn": Function(bessel_y, [ORDER, (0.0, 9.0)], (8, 8), **WAVE),
}


def sample(function, dtype, count):
    """Each argument: half from its range, a quarter of moderate size, a quarter of any size."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    top = min(np.log2(function.reach), info.maxexp - 0.01)

    def sized(lowest, highest):
        return random.choice([-1, 1], count // 4) * 2 ** random.uniform(lowest, highest, count // 4)

    def column(low, high):
        if isinstance(low, int):
            return random.integers(low, high, count, dtype=np.int32)
        wide = [sized(-6, min(top, 11)), sized(info.minexp - info.nmant, top)]
        return np.concatenate([random.uniform(low, high, count // 2), *wide]).astype(dtype)

    return tuple(column(*bounds) for bounds in function.ranges)


def ulp_errors(actual, expected, rest=0.0, floor=0.0):
    """How far `actual` is from `expected + rest`, two doubles. A wrong NaN or infinity is inf."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = expected.astype(actual.dtype)
        exponent = np.frexp(np.maximum(np.abs(expected), max(floor, float(info.tiny))))[1]
        errors = np.abs(actual - expected - rest) / np.ldexp(1.0, exponent - 1 - info.nmant)
    agree = (np.isinf(actual) & (actual == rounded)) | (np.isnan(actual) & np.isnan(expected))
    return np.where(agree, 0, np.where(np.isnan(errors), inf, errors))


def errors_against_exact(function, arguments, actual):
    expected, rest = np.zeros((2, len(actual)))
    with mp.workprec(PRECISION):
        for i, point in enumerate(zip(*arguments)):
            value = mp.mpmathify(function.exact(*(mp.mpmathify(x.item()) for x in point)))
            expected[i] = nan if value.imag else float(value.real)
            rest[i] = float(value.real - expected[i]) if np.isfinite(expected[i]) else 0
    return ulp_errors(actual, expected, rest, function.floor)

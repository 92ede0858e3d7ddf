"""Prints the table of errors in docs/math.md. In tests/, run `python -m support.measure_ulp`."""

import argparse

import numpy as np
import torch

from support.libdevice_calls import Call, evaluate
from support.real_functions import FUNCTIONS, errors_against_exact, sample, ulp_errors

SWEPT = [
    "acos",
    "asin",
    "atan",
    "cos",
    "cosh",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log10",
    "log1p",
    "log2",
    "rsqrt",
    "sin",
    "sinh",
    "tan",
    "tanh",
]
CHUNK = 1 << 20


def sampled_error(name, dtype, count):
    arguments = sample(FUNCTIONS[name], dtype, count)
    [actual] = evaluate([Call(name, arguments, dtype)])
    return errors_against_exact(FUNCTIONS[name], arguments, actual).max()


def swept_error(name, stride):
    """The largest error over every `stride`th f32, against torch in double precision."""
    worst = 0.0
    for start in range(0, 1 << 32, CHUNK * stride):
        patterns = np.arange(start, min(start + CHUNK * stride, 1 << 32), stride)
        x = patterns.astype(np.uint32).view(np.float32)
        [actual] = evaluate([Call(name, (x,), "float32")])
        expected = getattr(torch, name)(torch.from_numpy(x).double()).numpy()
        worst = max(worst, ulp_errors(actual, expected).max())
    return worst


def dense_error(name):
    """The largest error of a million f64 samples, against NumPy in extended precision."""
    [x] = sample(FUNCTIONS[name], "float64", CHUNK)
    [actual] = evaluate([Call(name, (x,), "float64")])
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        expected = exact.astype(float)
        return ulp_errors(actual, expected, exact - expected).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="functions to measure (default: all)")
    parser.add_argument("--samples", type=int, default=2000, help="checked against mpmath")
    parser.add_argument("--stride", type=int, default=509, help="1 tries every f32")
    options = parser.parse_args()
    print("| Function | f32 | f64 |\n|---|---|---|")
    for name in options.names or FUNCTIONS:
        single, double = (sampled_error(name, t, options.samples) for t in ("float32", "float64"))
        if name in SWEPT:
            single = max(single, swept_error(name, options.stride))
        if name in SWEPT and name not in ("acos", "asin", "atan", "erf", "rsqrt"):
            double = max(double, dense_error(name))
        print(f"| `{name}` | {single:.2f} | {double:.2f} |", flush=True)


if __name__ == "__main__":
    main()

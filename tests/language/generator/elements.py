"""The element types, and the data that tensors start with."""

import numpy as np

INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
NUMBERS = (*INTEGERS, *FLOATS)
TYPES = ("int1", *NUMBERS)
SPECIAL = (0.0, -0.0, np.inf, -np.inf, np.nan)

_PERIOD = 4099  # a prime, so that no stride sees one value


def cast(x, dtype):
    """Converts as Triton does. A bfloat16 is held as a float32."""
    x = np.asarray(x)
    if dtype != "bfloat16":
        return x.astype(bool if dtype == "int1" else dtype)
    bits = x.astype(np.float32).view(np.uint32)
    rounded = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(x), np.float32("nan"), rounded)


# Each function below gives at most `count` elements, which repeat to fill the tensor.


def anything(rng, dtype, count):
    count = min(count, _PERIOD)
    if dtype in FLOATS:
        special = rng.choice([*SPECIAL, 1, 1e-40, 6e-8, 65504], count)
        is_special = rng.random(count) < rng.choice([0.03, 0.03, 0.5])
        return np.where(is_special, special, rng.standard_normal(count) * 20)
    if dtype == "int1":
        return rng.random(count) < 0.6
    wide = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
    return np.where(rng.random(count) < 0.5, wide, rng.integers(-4, 9, count))


def any_bits(rng, dtype, count):
    """Floats of 32 bits with every exponent."""
    return rng.integers(0, 2**32, min(count, _PERIOD), np.uint32).view(np.float32)


def small(rng, dtype, count):
    """Integers up to 4, with a few special values. Sums of products are exact in any order."""
    numbers = rng.integers(-3, 5, min(count, _PERIOD))
    if dtype not in FLOATS:
        return numbers
    is_special = rng.random(numbers.size) < rng.choice([0, 0, 3 / numbers.size])
    return np.where(is_special, rng.choice(SPECIAL, numbers.size), numbers)


def few(rng, dtype, count):
    """Like `small`, but of so few values that rows have ties, or only NaN, or only zeros."""
    if dtype not in FLOATS:
        return rng.choice(anything(rng, dtype, 3), min(count, _PERIOD))
    values = rng.choice([*SPECIAL, 0.0, -0.0, np.nan, 1, -1, 4], rng.integers(1, 5))
    return rng.choice(values, min(count, _PERIOD), p=rng.dirichlet([0.7] * len(values)))


def sentinels(rng, dtype, count):
    return np.array([96])

"""RISC-V code divides through reciprocals, and must still round each quotient correctly."""

import math

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.libdevice_calls import assert_identical

pytestmark = pytest.mark.kernel
BLOCK = 256
SIGNIFICANDS = np.arange(0x3F800000, 0x40000000, dtype=np.uint32).view(np.float32)
# The two whose refined reciprocal is not the nearest, and the one that is closest to a tie.
HARD_DIVISORS = [0x8EFA43, 0xD0DD0D, 0xFFFFFF]


@triton.jit
def divide_kernel(x, d, out, UNIFORM: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i) / tl.load(d + (tl.program_id(0) * B if UNIFORM else i)))


def check(x, d, uniform=False):
    """With `uniform`, the divisors of each block are equal."""
    x, d = (np.array(each, np.float32).ravel() for each in np.broadcast_arrays(x, d))
    out = np.empty_like(x)
    arrays = map(torch.from_numpy, (x, d, out))
    code = divide_kernel[(len(x) // BLOCK,)](*arrays, uniform, BLOCK).asm["llir"]
    assert "riscv64" not in code or ("vfrec7" in code) != uniform
    with np.errstate(all="ignore"):
        assert_identical(out, x / d)


def random_floats(rng, exponents, count):
    bits = rng.integers(1 << 32, size=(*exponents.shape[:-1], count), dtype=np.uint32)
    return ((bits & 0x807FFFFF) | exponents.astype(np.uint32) << 23).view(np.float32)


@pytest.mark.parametrize("uniform", [False, True])
def test_pairs_of_exponents(uniform):
    """One odd lane sends its strip the slow way, so all lanes of a block have the same two."""
    rng = np.random.default_rng(0)
    limits = [-126, -102, -96, -75, -60, 0, 28, 64, 127]
    exponents = np.unique(np.clip(np.add.outer(limits, [126, 127, 128]), 0, 255))
    above, below = np.meshgrid(exponents, exponents)
    x = random_floats(rng, above.reshape(-1, 1), BLOCK)
    check(x, random_floats(rng, below.reshape(-1, 1), 1 if uniform else BLOCK), uniform)


@pytest.mark.parametrize("uniform", [False, True])
def test_special_values_among_usual_ones(uniform):
    special = np.array([0, 1e-45, 1e-39, 3, 3e38, math.inf, math.nan], np.float32)
    special = np.concatenate([special, -special])
    x = np.random.default_rng(0).standard_normal((len(special), 1, BLOCK), np.float32)
    x[:, 0, ::5] = special[:, None]
    check(x, special[:, None], uniform)


@pytest.mark.parametrize("step", [256, pytest.param(1, marks=pytest.mark.slow)])
def test_every_significand(step):
    some = SIGNIFICANDS[::-step]
    check(1, some)
    check(np.random.default_rng(0).permutation(some), some)
    for divisor in HARD_DIVISORS:
        check(SIGNIFICANDS[::step], divisor)


@triton.jit
def softmax_kernel(x, out, cols, ROWS: tl.constexpr, B: tl.constexpr):
    row, col = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, B)[None, :]
    values = tl.load(x + row * cols + col, col < cols, other=-math.inf)
    weights = tl.exp(values - tl.max(values, 1)[:, None])
    tl.store(out + row * (cols + 1) + col, weights / tl.sum(weights, 1)[:, None], col < cols + 1)


@pytest.mark.parametrize("rows", [1, 8])
def test_the_padding_of_a_softmax(rows):
    x = torch.randn(8, 21)
    x[1], x[2, 3], x[3], x[4, 1:] = -math.inf, math.inf, math.nan, -math.inf
    out = torch.empty(8, 22)
    softmax_kernel[(8 // rows,)](x, out, 21, rows, 32)
    padded = torch.nn.functional.pad(x, (0, 1), value=-math.inf)
    torch.testing.assert_close(out, padded.softmax(1), equal_nan=True)

"""A kernel for tests that are about what surrounds it."""

import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


def add(a, b, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(a + i, mask=i < n) + tl.load(b + i, mask=i < n), mask=i < n)


def new_add_kernel():
    """One that has compiled nothing in this process yet."""
    return triton.jit(add)


def launch_add(kernel=None, expected=np.add, **options):
    """Checks the result, and returns the compiled kernel."""
    a, b = np.random.default_rng(0).random((2, 100), np.float32)
    out = np.zeros_like(a)
    compiled = (kernel or new_add_kernel())[(2,)](*map(from_numpy, (a, b, out)), 100, 64, **options)
    np.testing.assert_array_equal(out, expected(a, b))
    return compiled

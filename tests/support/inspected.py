"""A small kernel for the tests that look inside the compiler."""

import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


def shift(x_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    y = x + 1234
    tl.store(x_ptr + offsets, y, mask=offsets < n)


ADD_LINE = shift.__code__.co_firstlineno + 3


def launch(block=16):
    """Returns what the kernel added and its compiled form. Only the cache on disk is kept."""
    x = np.zeros(20, np.int32)
    compiled = triton.jit(shift)[(triton.cdiv(x.size, block),)](from_numpy(x), x.size, BLOCK=block)
    (added,) = set(x.tolist())
    return added, compiled

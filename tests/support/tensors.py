"""Tensors for kernel tests. Outputs sit between guard bands, so that a stray write shows."""

import math

import numpy as np
import torch
import triton
import triton.language as tl

SENTINEL = 96  # exact in every numeric type
GUARD = 64


def dev(x):
    """A copy for the device under test, so that no kernel can alter what the reference reads."""
    return x.clone()


def output(*shape, dtype=torch.float32):
    """A tensor of sentinels with a guard band of sentinels on either side."""
    buffer = torch.full((math.prod(shape) + 2 * GUARD,), SENTINEL, dtype=dtype)
    return buffer[GUARD:-GUARD].view(shape)


def filled(x):
    """An `output` that starts as a copy of x."""
    return output(*x.shape, dtype=x.dtype).copy_(x)


def check(out, expected, tol=0.0):
    """Check an `output`'s guards, then its values: exactly, or to `tol`, absolute plus relative."""
    guards = out.as_strided((2, GUARD), (GUARD + out.numel(), 1), 0)
    assert torch.equal(guards, torch.full_like(guards, SENTINEL)), "wrote outside the output"
    expected = torch.as_tensor(expected).detach()
    if not tol:
        expected = expected.to(out.dtype)
    if out.is_floating_point():
        torch.testing.assert_close(
            out.double(), expected.double(), rtol=tol, atol=tol, equal_nan=True
        )
    else:
        np.testing.assert_array_equal(out.numpy(), expected.numpy(), strict=True)


@triton.jit
def read(x, SHAPE: tl.constexpr):
    """Load a contiguous tensor of the given shape."""
    return tl.load(x + tl.arange(0, tl.zeros(SHAPE, tl.int32).numel)).reshape(SHAPE)


@triton.jit
def write(out, value):
    """Store a tensor of any shape in row-major order."""
    tl.store(out + tl.arange(0, value.numel), value.reshape([value.numel]))

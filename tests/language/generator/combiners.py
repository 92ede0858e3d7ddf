"""The Triton functions that generated kernels call."""

import triton


@triton.jit
def multiply(x, y):
    return x * y


@triton.jit
def compound(x, y):
    """Associative and commutative, but no single instruction: (1 + x)(1 + y) - 1."""
    return x + y + x * y


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    """Associative but not commutative."""
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def clipped_difference(x, y):
    if x < y:
        return y
    return x - y

"""Rounds a product's left operand to 16-bit integers, for weights of 8 bits.

A matrix unit multiplies only bytes, but a language model's outliers leave 8 bits too few for the
rest of a row. The compiler takes 16 bits through the unit in two passes, and through vectors in
one. Each row is a multiple of its own unit.
"""

import triton
import triton.language as tl

from .epilogue import lanes, nearest_integer, program

LONGEST_ROW = 1 << 20
"""The bound on a row's sums allows for the rounding of so many terms."""


@triton.jit(
    do_not_specialize=["rows", "depth", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def round_rows_kernel(
    narrowed, units, a, rows, depth, a_batch, a_row, a_step, BLOCK: tl.constexpr
):  # fmt: skip
    """A row gets the unit 0 if it is not finite, or if most of it would keep under two bits."""
    row = program(1) * rows + program(0)
    a += program(1) * a_batch + program(0) * a_row
    peak, LARGEST_PEAK = tl.full((), 2.0**-40, tl.float32), 2.0**60
    total = 0.0
    for first in range(0, depth, BLOCK):
        k = first + lanes(BLOCK)
        size = tl.abs(tl.load(a + k * a_step, k < depth, 0).to(tl.float32))
        peak = tl.maximum(peak, tl.max(size))
        total += tl.sum(size)
    # The integers' sizes add up to less than 2 ** 24, so no sum of products with bytes overflows.
    unit = tl.maximum(peak * (1 / 32766), total * (1.125 * 2.0**-24))
    inverse, coarse = 1 / unit, 0
    for first in range(0, depth, BLOCK):
        k = first + lanes(BLOCK)
        x = tl.load(a + k * a_step, k < depth, 0).to(tl.float32)
        whole = nearest_integer(x * inverse)
        tl.store(narrowed + row * depth + k, whole, k < depth)
        is_small = (whole + 3).to(tl.uint16) <= 6
        votes = tl.where(is_small, (x != 0).to(tl.int16), -1)
        coarse += tl.sum(tl.where(k < depth, votes, 0).to(tl.int32))
    fits = (peak <= LARGEST_PEAK) & (total == total) & (coarse <= 0)
    tl.store(units + row, tl.where(fits, unit, 0))

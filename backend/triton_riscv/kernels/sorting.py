"""A stable merge sort of rows, whose length need not be known when it is compiled."""

import triton
import triton.language as tl

from .epilogue import lanes, program
from .operands import Extent, Tensor, element, empty, launch

_BLOCK = 256


@triton.jit
def _key(x, KEY: tl.constexpr):
    """Integers in the order of torch's sort: zeros are equal, and NaN is the greatest."""
    if x.dtype.is_floating():
        wide = x.to(tl.float64 if tl.int64 == KEY else tl.float32)
        most: tl.constexpr = (1 << KEY.primitive_bitwidth - 1) - 1
        bits = wide.to(KEY, bitcast=True)
        return tl.where(wide != wide, most, tl.where(bits < 0, -(bits & most), bits))
    elif x.dtype.is_int_unsigned() and x.dtype.primitive_bitwidth == KEY.primitive_bitwidth:
        return x.to(KEY, bitcast=True) ^ -(1 << KEY.primitive_bitwidth - 1)
    else:
        return x.to(KEY)


@triton.jit(do_not_specialize=["length", "kept"])
def sort_kernel(out, x, keys, places, length, kept, DESCENDING: tl.constexpr, BLOCK: tl.constexpr):
    keys += program(0) * 2 * length
    places += program(0) * 2 * length
    for start in range(0, length, BLOCK):
        at = start + lanes(BLOCK)
        key = _key(tl.load(x + program(0) * length + at, at < length), keys.dtype.element_ty)
        tl.store(keys + at, ~key if DESCENDING else key, at < length)
        tl.store(places + at, at, at < length)
    length, kept = tl.cast(length, tl.int64), tl.cast(kept, tl.int64)
    width, source = tl.cast(1, tl.int64), tl.cast(0, tl.int64)
    while width < length:
        # Only the first `kept` of a run can be among the first of the row.
        live = tl.minimum(width, kept)
        for first in range(0, length, 2 * width):
            left, right = source + first, source + tl.minimum(first + width, length)
            left_end = tl.minimum(left + live, right)
            right_end = tl.minimum(right + live, source + length)
            target = length - source + first
            for step in range(tl.minimum(left_end - left + right_end - right, kept)):
                a, b = tl.load(keys + left), tl.load(keys + tl.minimum(right, right_end - 1))
                is_left = (right == right_end) | ((left < left_end) & (a <= b))
                tl.store(keys + target + step, tl.where(is_left, a, b))
                tl.store(places + target + step, tl.load(places + tl.where(is_left, left, right)))
                left += is_left.to(tl.int64)
                right += 1 - is_left.to(tl.int64)
        width, source = 2 * width, length - source
    for start in range(0, kept, BLOCK):
        at = start + lanes(BLOCK)
        tl.store(out + program(0) * kept + at, tl.load(places + source + at, at < kept), at < kept)


def sorted_places(x: Tensor, kept: Extent, descending: bool) -> Tensor:
    """The places of the first `kept` elements of each row, were it sorted."""
    rows, length = x.shape
    out = empty(x, rows, kept, dtype="int64")
    is_wide = element(x).endswith("64")
    launch(
        sort_kernel, (rows,), out=out, x=x, length=length, kept=kept,
        keys=empty(x, rows, 2, length, dtype="int64" if is_wide else "int32"),
        places=empty(x, rows, 2, length, dtype="int32"), DESCENDING=descending, BLOCK=_BLOCK,
    )  # fmt: skip
    return out

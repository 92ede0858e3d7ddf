"""Conversions of fp8e4b15, which Triton leaves to the backend because MLIR has no such type.

It has the exponent bias of f16 and no NaN, so its code is bits 7 to 13 of an f16, and a sign.
"""

from typing import Any

import triton.language as tl
from triton._C.libtriton import ir

LARGEST = 0x3F00  # 1.75 as an f16, where GPUs saturate


def convert_custom_types(value: Any, target: Any, rounding: Any, _semantic: Any) -> Any:
    """Casts `value` to the type `target`; one of the two is fp8e4b15."""
    if value.dtype.is_fp8e4b15():
        return _semantic.cast(_to_half(value, _semantic), target.scalar)
    return _from_float(value, rounding != ir.ROUNDING_MODE.RTZ, _semantic)


def _to_half(value: Any, ops: Any) -> Any:
    code = ops.cast(ops.bitcast(value, tl.int8), tl.int16)
    # The shift leaves a copy of the sign in the exponent's top bit.
    bits = ops.and_(ops.shl(code, ops.scalar_constant(7, tl.int16)), ~0x4000)
    return ops.bitcast(bits, tl.float16)


def _from_float(value: Any, nearest: bool, ops: Any) -> Any:
    def constant(number: int) -> Any:
        return ops.scalar_constant(number, tl.int16)

    wide = ops.cast(value, tl.float64 if value.dtype.is_fp64() else tl.float32)
    half = ops.cast(wide, tl.float16, "rtz")
    bits = ops.bitcast(half, tl.int16)
    size = ops.minimum(ops.and_(bits, 0x7FFF), constant(LARGEST), tl.PropagateNan.NONE)
    if nearest:
        # A tie goes up if the code is odd, or if it is a tie only because the f16 was cut short.
        inexact = ops.cast(ops.not_equal(ops.cast(half, wide.dtype), wide), tl.int16)
        up = ops.or_(ops.and_(ops.lshr(size, constant(7)), 1), inexact)
        size = ops.add(size, ops.add(up, 0x3F, False), False)
    code = ops.or_(ops.lshr(size, constant(7)), ops.and_(ops.lshr(bits, constant(8)), 0x80))
    return ops.bitcast(ops.cast(code, tl.int8), tl.float8e4b15)

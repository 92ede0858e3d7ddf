"""Types, constants and attributes."""

import ctypes
import math
import operator
from collections.abc import Callable, Sequence

from ..mlir.attributes import boolean, int32
from ..mlir.nodes import Value
from ..mlir.types import BOOL, Signature, Type
from .cursor import Cursor

# MLIR reads what is not finite only as bits: the width, and the bits of infinity and of NaN.
_NOT_FINITE = {
    "f16": (16, 0x7C00, 0x7E00),
    "bf16": (16, 0x7F80, 0x7FC0),
    "f32": (32, 0x7F80 << 16, 0x7FC0 << 16),
    "f64": (64, 0x7FF0 << 48, 0x7FF8 << 48),
}


def make_attr(values: Sequence[int], context: object) -> str:
    return f"dense<{list(map(int, values))}> : tensor<{len(values)}xi32>"


def _type(element: str) -> Callable[[Cursor], Type]:
    type = Type(element)
    return lambda builder: type


def _integer(bits: int, *, signed: bool) -> Callable[[Cursor, int], Value]:
    """As in Triton's library, a number that fits 64 bits of this sign is cut to the width."""
    type, least = Type(f"i{bits}"), -(2**63) if signed else 0

    def get(builder: Cursor, value: int) -> Value:
        number = operator.index(value)
        if not least <= number < least + 2**64:
            raise TypeError(f"{number} is no {'' if signed else 'u'}int{bits}")
        wrapped = (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
        return builder.compute("arith.constant", (), type, value=f"{wrapped} : i{bits}")

    return get


def _float(element: str) -> Callable[[Cursor, float], Value]:
    """As in Triton's library, a 16-bit constant is first rounded to 32 bits."""
    type, (width, infinity, nan) = Type(element), _NOT_FINITE[element]
    rounded = ctypes.c_double if width == 64 else ctypes.c_float

    def get(builder: Cursor, value: float) -> Value:
        number = rounded(value).value
        sign = (math.copysign(1, number) < 0) << width - 1
        bits = sign | (nan if math.isnan(number) else infinity)
        text = f"{number:.17e}" if math.isfinite(number) else f"0x{bits:X}"
        return builder.compute("arith.constant", (), type, value=f"{text} : {element}")

    return get


class Constants(Cursor):
    get_void_ty = _type("none")
    get_int1_ty = _type("i1")
    get_int8_ty = _type("i8")
    get_int16_ty = _type("i16")
    get_int32_ty = _type("i32")
    get_int64_ty = _type("i64")
    get_fp8e4b15_ty = _type("i8")  # MLIR has no such type, so the backend converts it
    get_fp8e4b8_ty = _type("f8E4M3FNUZ")
    get_fp8e4nv_ty = _type("f8E4M3FN")
    get_fp8e5_ty = _type("f8E5M2")
    get_fp8e5b16_ty = _type("f8E5M2FNUZ")
    get_half_ty = _type("f16")
    get_bf16_ty = _type("bf16")
    get_float_ty = _type("f32")
    get_double_ty = _type("f64")

    get_int8 = _integer(8, signed=True)
    get_int16 = _integer(16, signed=True)
    get_int32 = _integer(32, signed=True)
    get_int64 = _integer(64, signed=True)
    get_uint8 = _integer(8, signed=False)
    get_uint16 = _integer(16, signed=False)
    get_uint32 = _integer(32, signed=False)
    get_uint64 = _integer(64, signed=False)
    get_fp16 = _float("f16")
    get_bf16 = _float("bf16")
    get_fp32 = _float("f32")
    get_fp64 = _float("f64")

    def get_ptr_ty(self, pointee: Type, address_space: object) -> Type:
        """A CPU has one address space."""
        return Type(f"!tt.ptr<{pointee}>", (), pointee)

    def get_block_ty(self, element: Type, shape: Sequence[int]) -> Type:
        return element.shaped(shape)

    def get_function_ty(self, inputs: list[Type], results: list[Type]) -> Signature:
        return Signature(inputs, results)

    def get_int1(self, value: bool) -> Value:
        return self.compute("arith.constant", (), BOOL, value=boolean(value))

    def get_null_value(self, type: Type) -> Value:
        zero = "0" if type.element.startswith("i") else "0.0"
        return self.compute("arith.constant", (), type, value=f"{zero} : {type}")

    def get_all_ones_value(self, type: Type) -> Value:
        return self.compute("arith.constant", (), type, value=f"-1 : {type}")

    def create_poison(self, type: Type) -> Value:
        return self.compute("ub.poison", (), type, value="#ub.poison")

    def get_int32_attr(self, value: int) -> str:
        return int32(value)

    def get_unit_attr(self) -> str:
        return "unit"

    def get_disable_loop_licm_attr(self) -> str:
        return "#llvm.loop_annotation<licm = <disable = true>>"

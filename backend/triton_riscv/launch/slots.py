"""How an argument fills its 8-byte slot (abi.h): in a launch, in an executable, in a C library."""

import ctypes
import math
import operator
import struct
from typing import Any, NamedTuple

POINTER, INTEGER, FLOAT, BFLOAT = "*", "i", "f", "b"


class Slot(NamedTuple):
    """The value is in the low `bits`, and the others are zero."""

    kind: str
    bits: int

    @property
    def is_narrow_float(self) -> bool:
        """C has no portable type for these, so they are passed as `float` and rounded."""
        return self.kind in (FLOAT, BFLOAT) and self.bits == 16

    def encode(self, value: Any) -> int:
        """Raises TypeError for what is no such number, and OverflowError if it does not fit."""
        if self.kind in (FLOAT, BFLOAT):
            return self._encode_float(ctypes.c_double(value).value)
        number = bool(value) if self.bits == 1 else operator.index(value)
        # TTIR's integers have no sign, so either reading of the bits is accepted.
        if not -(1 << self.bits - 1) <= number < 1 << self.bits:
            raise OverflowError(f"is {number}, which does not fit in {self.bits} bits")
        return number & (1 << self.bits) - 1

    def c_statement(self, slot: str, variable: str) -> str:
        """What `encode` does, as C for a slot that holds zero."""
        if self.is_narrow_float:
            name = "bf16" if self.kind == BFLOAT else "fp16"
            return f"{slot} = triton_riscv_to_{name}({variable});"
        return f"memcpy(&{slot}, &{variable}, sizeof {variable});"

    def _encode_float(self, number: float) -> int:
        if self.bits == 64:
            return _bits("<d", number)
        single = _bits("<f", ctypes.c_float(number).value)
        if self.bits == 32:
            return single
        if self.kind == BFLOAT:
            return 0x7FC0 if math.isnan(number) else (single + 0x7FFF + (single >> 16 & 1)) >> 16
        return _bits("<e", math.copysign(math.inf, number) if abs(number) >= 65520 else number)


_SCALARS = {
    **{f"{sign}{bits}": Slot(INTEGER, bits) for sign in "iu" for bits in (1, 8, 16, 32, 64)},
    **{f"{name}{bits}": Slot(FLOAT, bits) for name in ("f", "fp") for bits in (16, 32, 64)},
    "bf16": Slot(BFLOAT, 16),
}


def slot_of(type_name: str) -> Slot:
    """Takes Triton's spelling or MLIR's. Raises KeyError for a type that no argument can have."""
    return Slot(POINTER, 64) if type_name.startswith("*") else _SCALARS[type_name]


def _bits(layout: str, number: float) -> int:
    return int.from_bytes(struct.pack(layout, number), "little")

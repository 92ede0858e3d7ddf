"""Turns Python values into the bytes of a launch (`struct packed_launch` of the C runtime)."""

import ctypes
import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

_HEADER = "<Q4i"  # function, grid, threads
# Each is one 8-byte slot. A bf16 is converted beforehand, as `struct` has no such type.
_FORMATS = {
    "i1": "?7x", "i8": "b7x", "i16": "h6x", "i32": "i4x", "i64": "q",
    "u1": "?7x", "u8": "B7x", "u16": "H6x", "u32": "I4x", "u64": "Q",
    "fp16": "e6x", "fp32": "f4x", "fp64": "d", "f16": "e6x", "f32": "f4x", "f64": "d",
    "bf16": "H6x",
}  # fmt: skip
_MAX_EXTENT = 2**31 - 1
_MAX_ARGUMENTS = 4096


class Parameter(NamedTuple):
    name: str
    type: str
    """As Triton spells it: "i32", "fp32", "*fp16". An "i64" also takes a tensor's address."""
    place: int
    """Its index among the values of a launch, some of which may be constants."""

    @property
    def is_pointer(self) -> bool:
        return self.type.startswith("*")


class Packer:
    def __init__(self, kernel: str, parameters: Sequence[Parameter]) -> None:
        if len(parameters) > _MAX_ARGUMENTS:
            raise TypeError(
                f"kernel {kernel} has {len(parameters)} arguments; the limit is {_MAX_ARGUMENTS}"
            )
        for name, kind, _ in parameters:
            if not kind.startswith("*") and kind not in _FORMATS:
                raise TypeError(f"argument {name} of kernel {kernel} cannot be a scalar {kind}")
        self._kernel = kernel
        self._parameters = parameters
        formats = ("Q" if p.is_pointer else _FORMATS[p.type] for p in parameters)
        self._pack = struct.Struct(_HEADER + "".join(formats)).pack

    def pack(
        self, function: int, x: int, y: int, z: int, threads: int, values: Sequence[Any]
    ) -> bytes:
        converted = (self._convert(p, values[p.place]) for p in self._parameters)
        return self._pack(function, *self._checked((x, y, z)), threads, *converted)

    def _checked(self, grid: Sequence[int]) -> Sequence[int]:
        if not all(hasattr(n, "__index__") and 0 <= int(n) <= _MAX_EXTENT for n in grid):
            raise ValueError(
                f"the grid of kernel {self._kernel} is {tuple(grid)}, "
                f"but must be whole numbers from 0 to {_MAX_EXTENT}"
            )
        return grid

    def _convert(self, parameter: Parameter, value: Any) -> int | float:
        name, kind, _ = parameter
        what = f"argument {name} of kernel {self._kernel}"
        if hasattr(value, "data_ptr") and (parameter.is_pointer or kind == "i64"):
            device = getattr(value, "device", "cpu")
            if str(getattr(device, "type", device)) != "cpu":
                raise ValueError(f"{what} is on the device {device}, but must be a CPU tensor")
            return _wrap(value.data_ptr(), 64, signed=kind == "i64")
        if parameter.is_pointer and value is None:
            return 0
        try:
            if kind[0] in "fb":
                return _round(value, kind)
            number = bool(value) if kind in ("i1", "u1") else operator.index(value)
        except TypeError:
            expected = "a tensor" if parameter.is_pointer else f"a number of type {kind}"
            hint = "; wrap it with triton_riscv.from_numpy" if hasattr(value, "ctypes") else ""
            raise TypeError(
                f"{what} must be {expected}, not {type(value).__name__}{hint}"
            ) from None
        bits = 64 if parameter.is_pointer else int(kind[1:])
        if not -(1 << bits - 1) <= number < 1 << bits:
            raise ValueError(f"{what} is {number}, which does not fit in {bits} bits")
        return _wrap(number, bits, signed=kind[0] == "i")


def _wrap(number: int, bits: int, *, signed: bool) -> int:
    """TTIR's integers have no sign, so either reading of the bits is accepted."""
    number %= 1 << bits
    return number - (1 << bits) if signed and number >> bits - 1 else number


def _round(value: Any, kind: str) -> int | float:
    number = ctypes.c_double(value).value
    single = ctypes.c_float(number).value
    if kind == "bf16":
        bits: int = struct.unpack("<I", struct.pack("<f", single))[0]
        return 0x7FC0 if math.isnan(single) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    if kind.endswith("16") and abs(number) >= 65520:
        return math.copysign(math.inf, number)
    return single if kind.endswith("32") else number


def span(value: Any) -> tuple[int, int]:
    """The address and length of the memory behind a tensor, as far as it will say."""
    if not all(hasattr(value, name) for name in ("data_ptr", "shape", "stride", "element_size")):
        return 0, 0
    if 0 in value.shape:
        return 0, 0
    reach = [(size - 1) * step for size, step in zip(value.shape, value.stride(), strict=True)]
    before, size = sum(r for r in reach if r < 0), value.element_size()
    return value.data_ptr() + before * size, (sum(map(abs, reach)) + 1) * size

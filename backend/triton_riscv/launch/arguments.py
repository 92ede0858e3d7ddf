"""Turns Python values into the bytes of a launch (`struct packed_launch` of the C runtime)."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from .slots import Slot, slot_of

_HEADER = "<Q4i"  # function, grid, threads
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
        self._kernel = kernel
        self._parameters = parameters
        self.slots = []
        for name, kind, _ in parameters:
            try:
                self.slots.append(slot_of(kind))
            except KeyError:
                raise TypeError(
                    f"argument {name} of kernel {kernel} cannot be a scalar {kind}"
                ) from None
        self._pack = struct.Struct(f"{_HEADER}{len(parameters)}Q").pack

    def pack(
        self, function: int, x: int, y: int, z: int, threads: int, values: Sequence[Any]
    ) -> bytes:
        pairs = zip(self._parameters, self.slots, strict=True)
        words = (self._encode(p, slot, values[p.place]) for p, slot in pairs)
        return self._pack(function, *self._checked((x, y, z)), threads, *words)

    def _checked(self, grid: Sequence[int]) -> Sequence[int]:
        if not all(hasattr(n, "__index__") and 0 <= int(n) <= _MAX_EXTENT for n in grid):
            raise ValueError(
                f"the grid of kernel {self._kernel} is {tuple(grid)}, "
                f"but must be whole numbers from 0 to {_MAX_EXTENT}"
            )
        return grid

    def _encode(self, parameter: Parameter, slot: Slot, value: Any) -> int:
        name, kind, _ = parameter
        what = f"argument {name} of kernel {self._kernel}"
        if hasattr(value, "data_ptr") and (parameter.is_pointer or kind == "i64"):
            device = getattr(value, "device", "cpu")
            if str(getattr(device, "type", device)) != "cpu":
                raise ValueError(f"{what} is on the device {device}, but must be a CPU tensor")
            value = value.data_ptr()
        try:
            return 0 if parameter.is_pointer and value is None else slot.encode(value)
        except OverflowError as error:
            raise ValueError(f"{what} {error}") from None
        except TypeError:
            expected = "a tensor" if parameter.is_pointer else f"a number of type {kind}"
            hint = "; wrap it with triton_riscv.from_numpy" if hasattr(value, "ctypes") else ""
            raise TypeError(
                f"{what} must be {expected}, not {type(value).__name__}{hint}"
            ) from None

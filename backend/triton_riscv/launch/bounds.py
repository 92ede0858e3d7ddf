"""TRITON_RISCV_CHECK=bounds: the storages that a launch may reach (abi.h)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..remote.boards.storages import Storage, storage_of, with_pointed_to
from .arguments import Parameter

_NAME_BYTES = 64
_ENTRY = np.dtype(
    {
        "names": ["start", "end", "pointer", "slot", "name"],
        "formats": ["<u8", "<u8", "<u8", "<i8", f"S{_NAME_BYTES}"],
    }
)
_END = (0, 0, 0, 0, b"")


def storage_table(
    parameters: Sequence[Parameter], values: Sequence[Any], converts_pointers: bool
) -> NDArray[np.void]:
    """Those of the tensors, and of the live tensors whose addresses the kernel is given."""
    entries, storages, numbers = [], list[Storage](), []
    for slot, parameter in enumerate(parameters):
        value = values[parameter.place]
        if hasattr(value, "data_ptr"):
            pointer, storage = value.data_ptr(), storage_of(value)
            storages += [storage] if storage else []
            start, end = storage[:2] if storage else (pointer, pointer)
            entries.append((start, end, pointer, slot, _label(parameter.name)))
        elif parameter.is_pointer or (converts_pointers and parameter.type in ("i64", "u64")):
            numbers.append(int(value or 0) % 2**64)
    if converts_pointers or any(numbers):
        others = with_pointed_to(storages, np.array(numbers, np.uint64))[len(storages) :]
        entries += [(*s[:2], s.start, -1, b"a tensor that is passed by address") for s in others]
    return np.array([*entries, _END], _ENTRY)


def _label(name: str) -> bytes:
    """Without Triton, parameters have only numbers."""
    return (f"argument {name}" if name.isdecimal() else name).encode()[: _NAME_BYTES - 1]

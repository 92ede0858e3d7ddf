"""The memory accesses of Triton's interpreter (TRITON_INTERPRET=1), which runs on one thread."""

import ctypes
import enum
from collections.abc import Iterator
from typing import Any

import numpy as np

from .mlir.enums import MEM_SEMANTIC as MEM_SEMANTIC

Array = np.ndarray[Any, Any]

RMW_OP = enum.Enum("RMW_OP", "ADD FADD AND OR XOR XCHG MAX MIN UMAX UMIN")
_UPDATES: dict[str, Any] = {
    "ADD": np.add,
    "FADD": np.add,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda old, new: new,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "UMAX": np.maximum,
    "UMIN": np.minimum,
}


def _cells(pointers: Array, mask: Any, dtype: Any) -> Iterator[tuple[int, Array]]:
    """Each live lane's number, with a view of the element that it points to."""
    memory = ctypes.c_char * np.dtype(dtype).itemsize
    for lane in np.flatnonzero(np.broadcast_to(mask, pointers.shape)).tolist():
        yield lane, np.frombuffer(memory.from_address(int(pointers.flat[lane])), dtype)


def load(pointers: Array, mask: Array, other: Array, dtype: Any) -> Array:
    loaded = np.broadcast_to(other, pointers.shape).astype(dtype)
    for lane, cell in _cells(pointers, mask, dtype):
        loaded.flat[lane] = cell[0]
    return loaded


def store(pointers: Array, values: Array, mask: Array) -> None:
    for lane, cell in _cells(pointers, mask, values.dtype):
        cell[0] = values.flat[lane]


def atomic_rmw(kind: RMW_OP, pointers: Array, values: Array, mask: Array, order: object) -> Array:
    old = np.zeros(pointers.shape, values.dtype)
    for lane, cell in _cells(pointers, mask, values.dtype):
        old.flat[lane] = cell[0]
        cell[:] = _UPDATES[kind.name](cell, values.flat[lane])
    return old


def atomic_cas(pointers: Array, expected: Array, values: Array, order: object) -> Array:
    old = np.zeros(pointers.shape, values.dtype)
    for lane, cell in _cells(pointers, True, values.dtype):
        old.flat[lane] = cell[0]
        if cell.tobytes() == expected.flat[lane].tobytes():
            cell[0] = values.flat[lane]
    return old


def _fused(name: str, number: Any) -> Any:
    """The C library's, as NumPy has no multiply-add that rounds once."""
    function = ctypes.CFUNCTYPE(number, number, number, number)((name, ctypes.CDLL("libm.so.6")))
    return np.vectorize(function, otypes=[number])


fma_fp32 = _fused("fmaf", ctypes.c_float)
fma_fp64 = _fused("fma", ctypes.c_double)

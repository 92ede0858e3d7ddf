"""Lists, NumPy arrays and torch tensors, as the elements that an executable carries."""

import numbers
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..launch import arrays
from .elements import ELEMENTS, Array, Element, element_named


@dataclass(frozen=True)
class Data:
    what: str
    """How errors name it."""
    array: Array
    element: Element | None
    """None for plain Python numbers, which take the type that they are given."""
    is_scalar: bool = False

    def natural_element(self) -> Element:
        if self.element:
            return self.element
        if not self.array.size:
            raise InputError(
                f"{self.what} is an empty buffer with no type; "
                "give it one in `signature`, such as '*fp32', or pass an array"
            )
        if self.array.dtype.kind in "bf":
            return ELEMENTS["i1" if self.array.dtype.kind == "b" else "fp32"]
        least, most = int(self.array.min()), int(self.array.max())
        fits_32 = least >= -(2**31) and most < 2**31
        return ELEMENTS["i32" if fits_32 else "i64" if most < 2**63 else "u64"]

    def stored_as(self, element: Element) -> Array:
        """The array itself, if it already has that type."""
        if self.element == element:
            return self.array
        try:
            return element.encode(self.element.decode(self.array) if self.element else self.array)
        except ValueError as error:
            raise InputError(f"in {self.what}, {error}") from None


def read(what: str, value: Any) -> Data:
    if _is_tensor(value):
        return _read_tensor(what, value)
    if isinstance(value, arrays.Array):
        element = _element(what, value.dtype)
        return Data(what, value.data.view(element.storage), element)
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "typecode"):
        array = np.asarray(value)
        element = _element(what, array.dtype)
        array = array.astype(array.dtype.newbyteorder("="), copy=False).view(element.storage)
        return Data(what, array, element, isinstance(value, np.generic))
    is_scalar = isinstance(value, numbers.Real)
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)
    if not (is_scalar or is_list):
        raise InputError(
            f"{what} is of type {type(value).__name__}, "
            "but must be a real number, a list, a NumPy array or a tensor"
        )
    return Data(what, _read_numbers(what, value if is_scalar else list(value)), None, is_scalar)


def _read_numbers(what: str, values: Any) -> Array:
    try:
        array = np.array(values)
        # NumPy makes floats of a list that mixes small integers with those from 2**63 on.
        if array.dtype.kind == "f" and array.size and array.max() >= 2**63:
            exact = np.array(values, object)
            if all(isinstance(number, int) for number in exact.flat):
                array = exact.astype(np.uint64)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InputError(f"{what} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        odd = next((v for v in np.array(values, object).flat if not _fits(v)), array.dtype)
        raise InputError(f"{what} holds {odd!r}, which is not a real number of at most 64 bits")
    return array


def _fits(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**64)


def _element(what: str, dtype: object) -> Element:
    if element := element_named(dtype):
        return element
    raise InputError(f"{what} has the dtype {dtype}, which kernels have no type for")


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _read_tensor(what: str, tensor: Any) -> Data:
    torch, element = sys.modules["torch"], _element(what, tensor.dtype)
    if tensor.is_meta or tensor.layout != torch.strided:
        kind = "meta" if tensor.is_meta else tensor.layout
        raise InputError(f"{what} is a {kind} tensor, which has no dense data")
    plain = tensor.detach().cpu().resolve_neg()
    return Data(what, plain.view(getattr(torch, element.storage)).numpy(), element)


def like(original: Any, stored: Array, element: Element) -> Any:
    """A result, as the kind of thing that was passed in: a tensor, or else a NumPy array."""
    if _is_tensor(original):
        torch = sys.modules["torch"]
        if hasattr(torch, element.dtype):
            return torch.from_numpy(stored).view(getattr(torch, element.dtype))
    if isinstance(original, np.ndarray) and original.dtype.name == element.dtype:
        return stored.view(original.dtype.newbyteorder("="))
    return element.decode(stored)

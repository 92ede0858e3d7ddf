"""One launch with its data and its expected results, checked before anything is compiled."""

import math
import numbers
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..launch.slots import slot_of
from .data import Data, read
from .decorators import launch_values
from .elements import Array, Element
from .signature import Signature, Type, jit_function, parse_type, refuse_unknown
from .toolchain import RiscvToolchain

# All of an executable must lie within reach of a 32-bit offset.
MAX_DATA_BYTES = 1792 << 20
_MAX_EXTENT = 2**31 - 1


@dataclass(frozen=True)
class Buffer:
    array: Array
    """Row-major. It shares the user's memory if it can, which shows where buffers overlap."""
    element: Element
    expected: Array | None


class Job:
    def __init__(
        self,
        kernel: Any,
        arguments: Mapping[str, Any],
        grid: Any,
        constexprs: Mapping[str, Any] | None,
        signature: Mapping[str, Any] | None,
        expected: Mapping[str, Any] | None,
        atol: float,
        rtol: float,
        toolchain: RiscvToolchain | None = None,
    ) -> None:
        function = jit_function(kernel)
        types, wanted = _named("signature", signature), _named("expected", expected)
        self.arguments = _named("arguments", arguments)
        for where, names in (
            ("arguments", self.arguments),
            ("signature", types),
            ("expected", wanted),
        ):
            refuse_unknown(function, names, where)
        self.atol, self.rtol = _tolerance("atol", atol), _tolerance("rtol", rtol)
        self.signature = Signature.with_constants(
            function, _named("constexprs", constexprs), "constexprs"
        )
        given = self.arguments | self.signature.constants | self.signature.options
        chosen = launch_values(kernel, given, types, grid, toolchain)
        self.scalars: dict[str, int] = {}  # as they fill their slots
        self._data: dict[str, Data] = {}

        constants = self.signature.constants
        values = {p.name: p.default for p in function.params if p.has_default}
        values |= given | chosen
        if missing := [name for name in function.arg_names if name not in values]:
            raise InputError(
                f"missing argument {', '.join(missing)} of kernel {function.__name__}: "
                "give values in `arguments`, and constants in `constexprs`"
            )
        for parameter in function.params:
            name, value = parameter.name, values[parameter.name]
            is_constant = parameter.is_constexpr or types.get(name) == "constexpr"
            if is_constant or name in constants or value is None:
                constants[name] = value.item() if isinstance(value, np.generic) else value
            else:
                self._add(parameter, read(f"argument {name}", value), types.get(name))
        self.grid = _extents(grid(values) if callable(grid) else grid)
        if scalars := [name for name in wanted if name not in self._data]:
            raise InputError(f"expected names {', '.join(scalars)}, but only buffers are outputs")
        self._refuse_too_much(wanted)
        self.buffers = {name: self._buffer(name, values, wanted) for name in self._data}

    def _add(self, parameter: Any, data: Data, declared: object) -> None:
        name = parameter.name
        if declared := declared or parameter.annotation_type:
            kind = parse_type(name, declared)
            _refuse_contradiction(data, kind)
        else:
            kind = Type(data.natural_element(), not data.is_scalar, parameter.is_const)
        if kind.is_pointer:
            self._data[name] = data
        elif kind.element.is_fp8:
            raise InputError(f"{data.what} cannot be a scalar {kind}; pass it as fp32")
        else:
            value = data.stored_as(kind.element)
            is_integer = value.dtype.kind in "iu" and not kind.element.is_float
            kind = replace(kind, is_multiple_of_16=is_integer and int(value) % 16 == 0)
            self.scalars[name] = slot_of(str(kind)).encode(kind.element.decode(value).item())
        self.signature.types[name] = kind

    def _refuse_too_much(self, checked: Iterable[str]) -> None:
        total = sum(
            self._data[name].array.size
            * np.dtype(self.signature.types[name].element.storage).itemsize
            for name in [*self._data, *checked]
        )
        if total > MAX_DATA_BYTES:
            raise InputError(
                f"the buffers and expected values are {total >> 20} MiB; "
                f"the limit of one executable is {MAX_DATA_BYTES >> 20} MiB"
            )

    def _buffer(self, name: str, values: Mapping[str, Any], wanted: Mapping[str, Any]) -> Buffer:
        data, element = self._data[name], self.signature.types[name].element
        _refuse_described_view(data, values)
        array = np.require(data.stored_as(element), requirements=["C", "A"])
        if name not in wanted:
            return Buffer(array, element, None)
        expected = read(f"expected[{name!r}]", wanted[name])
        stored = expected.stored_as(element)
        if not stored.ndim:
            stored = np.broadcast_to(stored, array.shape)
        if stored.size != array.size:
            raise InputError(
                f"{expected.what} has {stored.size} elements, but the buffer has {array.size}"
            )
        return Buffer(array, element, np.ascontiguousarray(stored))


def _named(what: str, values: object) -> dict[str, Any]:
    if values is not None and not isinstance(values, Mapping):
        raise InputError(f"{what} must be a dict by parameter name, not a {type(values).__name__}")
    return dict(values or {})


def _tolerance(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} is {value!r}, but must be a finite number, 0 or more")
    return float(value)


def _extents(grid: Any) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, grid if isinstance(grid, Iterable) else [grid]))
    except TypeError:
        extents = ()
    if not 1 <= len(extents) <= 3 or not all(0 <= extent <= _MAX_EXTENT for extent in extents):
        raise InputError(
            f"the grid is {grid!r}, but must be one to three whole numbers from 0 to {_MAX_EXTENT}"
        )
    return (*extents, 1, 1)[:3]


def _refuse_contradiction(data: Data, kind: Type) -> None:
    """A signature may change an array's width, but not whether it holds floats."""
    if data.is_scalar if kind.is_pointer else data.array.ndim:
        given = "a number" if data.is_scalar else "a buffer"
        raise InputError(f"{data.what} is {given}, but its type is {kind}")
    if kind.is_pointer and data.element and data.element.is_float != kind.element.is_float:
        raise InputError(f"{data.what} has the dtype {data.element.dtype}, but its type is {kind}")


def _refuse_described_view(data: Data, values: Mapping[str, Any]) -> None:
    """Storing a view in row-major order would falsify any strides that the kernel is given."""
    array = data.array
    if array.flags.c_contiguous:
        return
    strides = {
        stride // array.itemsize
        for axis, stride in enumerate(array.strides)
        if array.shape[axis] > 1 and stride != array.itemsize * math.prod(array.shape[axis + 1 :])
    }
    integers = {int(v): name for name, v in values.items() if isinstance(v, numbers.Integral)}
    if given := (strides - {1}) & integers.keys():
        raise InputError(
            f"{data.what} is not contiguous, and {integers[max(given)]} may be one of its "
            "strides; pass a contiguous array, with the strides of that"
        )

"""A lowered model: buffers, and the launches that read and write them. Nothing here is Inductor's.

A size is an `int`, or a SymPy expression in the symbols of `Program.ranges` and of its stages.
"""

from dataclasses import dataclass
from typing import Any, Literal

import sympy

Size = Any


@dataclass(frozen=True, eq=False)
class Buffer:
    """A run of elements. Programs that were lowered together share constants and state."""

    name: str
    kind: Literal["input", "constant", "state", "scratch"]
    dtype: Any
    """A `torch.dtype`."""
    elements: Size
    data: Any = None
    """For a constant, and for state before the first call: a flat tensor of the elements."""


@dataclass(frozen=True)
class View:
    """A tensor in a buffer. Strides and the offset count elements."""

    buffer: Buffer
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    offset: Size = 0


@dataclass(frozen=True)
class Launch:
    """`ASTSource(kernel, signature, constants)` compiles it. No alignment is assumed."""

    kernel: Any
    """A `triton.JITFunction`."""
    signature: dict[str, str]
    """Triton's type of each parameter, in order: `*fp32`, `i32`, `constexpr` and so on."""
    constants: dict[str, Any]
    arguments: dict[str, View | Size | float]
    """The parameters that are not constants, in order. A view is its first element's address."""
    grid: tuple[Size, Size, Size]


@dataclass(frozen=True)
class Stage:
    """From this launch on, the program has read a number from its data, or has branched."""

    first: int
    when: Any
    """The stage is passed over unless this relation holds."""
    symbol: Any = None
    source: View | None = None
    """The one element that gives `symbol` its value."""
    back: int = 0
    """At a loop's end, by how many stages the program goes back."""


@dataclass(frozen=True)
class Program:
    inputs: tuple[View, ...]
    """The module's tensor arguments, flattened. Each is contiguous, and a buffer of its own."""
    outputs: tuple[View, ...]
    """Its results, flattened. Each is contiguous; it may lie in a buffer of any kind."""
    launches: tuple[Launch, ...]
    ranges: dict[Any, tuple[int, int | None]]
    """The least and the greatest value of each symbol, which the inputs' shapes determine."""
    conditions: tuple[Any, ...] = ()
    """SymPy relations between the symbols, outside which the launches are wrong."""
    stages: tuple[Stage, ...] = ()
    written_inputs: frozenset[int] = frozenset()
    """The places in `inputs` of those that it changes."""
    variants: tuple["Program", ...] = ()
    """For sizes below `ranges`. A call goes to the first that has fixed them at the call's."""


def is_float(size: Size) -> bool:
    """An integer's formula may hold fractions, as n * (n + 1) / 2 does."""
    if type(size).__name__ in ("Add", "Mul", "Pow", "Min", "Max"):
        return any(map(is_float, size.args))
    return isinstance(size, float) or (
        isinstance(size, sympy.Expr) and not size.is_integer and not size.is_Rational
    )

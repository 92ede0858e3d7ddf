"""The records of the model IR."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import sympy
from numpy.typing import NDArray
from triton import JITFunction

from .sizes import Condition, Size

BufferKind: TypeAlias = Literal["input", "constant", "state", "scratch"]
Bytes: TypeAlias = NDArray[np.uint8]


class DType(NamedTuple):
    name: str
    """As torch spells it, such as `float32`."""
    itemsize: int


@dataclass(frozen=True)
class Origin:
    """Which of the module's tensors a constant or state holds, and in which form."""

    names: tuple[str, ...]
    """Their paths in the module. There are several if they were folded into one constant."""
    shape: tuple[int, ...]
    """That of the first; or of all, if they are linear layers that were merged."""
    format: str = "plain"
    """Or `folded`, `packed`, `winograd`, or the name of a quantised weight format."""
    field: str = ""
    """Which of the format's arrays it is, such as `scales`."""


@dataclass(frozen=True, eq=False)
class Buffer:
    """A run of elements. Functions that were lowered together share constants and state."""

    kind: BufferKind
    dtype: DType
    elements: Size
    data: Bytes | None = None
    """Of a constant, and of state before the first call."""
    origin: Origin | None = None

    @property
    def size_in_bytes(self) -> Size:
        return self.elements * self.dtype.itemsize


@dataclass(frozen=True)
class View:
    """A tensor in a buffer. Strides and the offset count elements."""

    buffer: Buffer
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    offset: Size = 0


Argument: TypeAlias = View | Size | float


@dataclass(frozen=True)
class Launch:
    """`ASTSource(kernel, signature, constants)` compiles it. No alignment is assumed."""

    kernel: JITFunction
    signature: dict[str, str]
    """Triton's type of each parameter, in order: `*fp32`, `i32`, `constexpr` and so on."""
    constants: dict[str, object]
    arguments: dict[str, Argument]
    """The parameters that are not constants, in order. A view is its first element's address."""
    grid: tuple[Size, ...]
    module: str = ""
    """The path of the PyTorch module whose work it does."""

    def views(self) -> list[View]:
        return [value for value in self.arguments.values() if isinstance(value, View)]


@dataclass(frozen=True)
class Segment:
    """The launches from `first` to the next segment. One starts wherever a function reads a number
    from its data, branches or loops.
    """

    first: int
    when: Condition
    """The segment is passed over unless this holds."""
    symbol: sympy.Symbol | None = None
    source: View | None = None
    """The one element that gives `symbol` its value."""
    back: int = 0
    """At a loop's end, by how many segments the function goes back."""


class Range(NamedTuple):
    least: int
    most: int | None


@dataclass(frozen=True)
class Function:
    inputs: tuple[View, ...]
    """The module's tensor arguments, flattened. Each is contiguous, and a buffer of its own."""
    outputs: tuple[View, ...]
    """Its results, flattened. Each is contiguous; it may lie in a buffer of any kind."""
    launches: tuple[Launch, ...]
    ranges: dict[sympy.Symbol, Range]
    """Of each symbol that the inputs' shapes determine."""
    conditions: tuple[Condition, ...] = ()
    """Where one fails, the launches are wrong."""
    segments: tuple[Segment, ...] = ()
    written_inputs: frozenset[int] = frozenset()
    """The places in `inputs` of those that it changes."""
    variants: tuple["Function", ...] = ()
    """For sizes below `ranges`. A call goes to the first that has fixed them at the call's."""


class EntryPoint(NamedTuple):
    """A function that users call. A model is one or more of these."""

    name: str
    input_names: tuple[str, ...]
    function: Function

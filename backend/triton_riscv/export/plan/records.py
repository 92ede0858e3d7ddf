"""A plan: a model's kernels, where each buffer lies, and each function's launches."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import sympy

from ...deploy.signature import Signature
from ...model_ir.ir import Buffer
from ...model_ir.sizes import Condition, Size, evaluate
from .weights_file import WeightsFile, aligned


@dataclass(frozen=True)
class Address:
    buffer: Buffer
    area: Literal["weights", "state", "input", "slot"]
    index: int = 0
    """Which input or slot."""
    offset: Size = 0
    """In bytes."""


@dataclass(frozen=True)
class Float:
    """An argument that is computed for each call."""

    value: Size
    bits: int


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    dtype: str
    shape: tuple[Size, ...]
    address: Address
    is_written: bool = False


@dataclass(frozen=True)
class Dimension:
    """That axis of that input is `scale * symbol + plus`, and lies from `least` to `most`."""

    symbol: sympy.Symbol
    input: int
    axis: int
    scale: int
    plus: int
    least: int
    most: int | None
    smallest: int
    """The least size that the function or one of its variants takes."""

    def value_at(self, size: int) -> int:
        return (size - self.plus) // self.scale


PlannedArgument: TypeAlias = Address | Float | Size


@dataclass(frozen=True)
class PlannedLaunch:
    kernel: int
    """Its place in the plan's kernels."""
    module: str
    grid: tuple[Size, ...]
    arguments: tuple[PlannedArgument, ...]


@dataclass
class PlannedSegment:
    """A segment of the model IR. The first of a function is the launches before the IR's first."""

    when: Condition = True
    symbol: sympy.Symbol | None = None
    back: int = 0
    source: Port | None = None
    conditions: list[Condition] = field(default_factory=list)
    """What the symbols must satisfy, beyond their ranges."""
    indexed: list[Size] = field(default_factory=list)
    """The sizes that kernels take for 32-bit ones."""
    slots: list[list[Buffer]] = field(default_factory=list)
    """The buffers that take turns in each. Their sizes are known from this segment on."""
    launches: list[PlannedLaunch] = field(default_factory=list)


@dataclass(frozen=True)
class PlannedFunction:
    name: str
    inputs: list[Port]
    outputs: list[Port]
    dimensions: list[Dimension]
    segments: list[PlannedSegment]
    variants: list["PlannedFunction"]
    """For sizes below those of `dimensions`."""

    def numbers(self) -> list[sympy.Symbol]:
        """The symbols that are read from data."""
        return [segment.symbol for segment in self.segments if segment.symbol]

    def scratch_bytes(self) -> int:
        """For the largest inputs. A dimension with no limit counts as its least."""
        values = {each.symbol: each.value_at(each.most or each.least) for each in self.dimensions}
        own = sum(
            aligned(max(evaluate(buffer.size_in_bytes, values) for buffer in slot))
            for slot in self.segments[0].slots
        )
        return max([own, *(variant.scratch_bytes() for variant in self.variants)])

    def in_words(self, size: Size | Condition) -> str:
        """With the inputs' shapes, such as `x.shape[0]`, in the place of the symbols."""
        names = {str(symbol): f"number{i}" for i, symbol in enumerate(self.numbers())}
        for each in self.dimensions:
            text = f"{self.inputs[each.input].name}.shape[{each.axis}]"
            text = f"({text} - {each.plus})" if each.plus else text
            names[str(each.symbol)] = f"({text} / {each.scale})" if each.scale != 1 else text
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), str(size))


class InitialState(NamedTuple):
    """State that does not start as zeros is copied from the weights file."""

    state_offset: int
    weights_offset: int
    bytes: int


@dataclass
class Plan:
    kernels: list[Signature] = field(default_factory=list)
    weights: WeightsFile = field(default_factory=WeightsFile)
    kept: list[Address] = field(default_factory=list)
    """The start of each constant and of each buffer of state."""
    state_bytes: int = 0
    initial_state: list[InitialState] = field(default_factory=list)
    functions: list[PlannedFunction] = field(default_factory=list)

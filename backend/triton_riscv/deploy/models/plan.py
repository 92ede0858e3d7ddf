"""One plan for a model: its kernels, where each buffer lies, and each function's launches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

import sympy

from ...errors import CompileError, InputError
from ...launch.slots import slot_of
from ...torch.program import Buffer, Launch, Program, View
from ..signature import Signature, parse_type
from .placement import share_slots
from .sizes import Size, evaluate, is_fixed
from .weights import ALIGNMENT, Weights, aligned, bytes_of

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
Lives = dict[Buffer, tuple[int, int]]
"""The first and the last launch that need each scratch buffer."""

_MAX_RANK = 8  # as in model.h
_TYPICAL_SIZE = 64
# An index outside an embedding is an error, not a crash. Overflow is not worth its checks.
_KERNEL_OPTIONS = {"debug": True, "sanitize_overflow": False}


@dataclass(frozen=True)
class Address:
    area: Literal["weights", "state", "input", "slot"]
    index: int
    """Which input or slot."""
    offset: Size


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
class Symbol:
    """That axis of that input is `scale * symbol + plus`, and lies from `least` to `most`."""

    symbol: Any
    input: int
    axis: int
    scale: int
    plus: int
    least: int
    most: int | None
    smallest: int
    """The least size that the function or one of its variants takes."""

    def value_at(self, size: int) -> Any:
        return sympy.Integer((size - self.plus) // self.scale)


@dataclass(frozen=True)
class Step:
    kernel: int
    grid: tuple[Size, ...]
    arguments: tuple[Address | Float | Size, ...]


@dataclass
class Section:
    """What is done from one reading of a number, or one branch, to the next."""

    when: Any = True
    symbol: Any = None
    back: int = 0
    source: Port | None = None
    conditions: list[Any] = field(default_factory=list)
    """What the symbols must satisfy, beyond their ranges."""
    indexed: list[Size] = field(default_factory=list)
    """The sizes that kernels take for 32-bit ones."""
    slots: list[list[Size]] = field(default_factory=list)
    """The bytes of the buffers that take turns in each."""
    steps: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Function:
    name: str
    inputs: list[Port]
    outputs: list[Port]
    symbols: list[Symbol]
    stages: list[Section]
    variants: list["Function"]
    """For sizes below those of `symbols`."""

    def numbers(self) -> list[Any]:
        """The symbols that are read from data."""
        return [stage.symbol for stage in self.stages if stage.symbol]

    def scratch_bytes(self) -> int:
        """For the largest inputs. A dimension with no limit counts as its least."""
        values = {s.symbol: s.value_at(s.most or s.least) for s in self.symbols}
        slots = self.stages[0].slots
        own = sum(aligned(max(evaluate(size, values) for size in slot)) for slot in slots)
        return max([own, *(variant.scratch_bytes() for variant in self.variants)])


@dataclass
class Plan:
    kernels: list[Signature] = field(default_factory=list)
    weights: Weights = field(default_factory=Weights)
    state_bytes: int = 0
    initial_state: list[tuple[int, int, int]] = field(default_factory=list)
    """To which offset in the state, from which in the weights, and how many bytes."""
    functions: list[Function] = field(default_factory=list)


def make_plan(programs: Mapping[str, Program], input_names: Sequence[str]) -> Plan:
    """Each program becomes a function of that name. They share kernels, weights and state."""
    planner = _Planner()
    for name, program in programs.items():
        planner.plan.functions.append(planner.function(name, program, input_names))
    return planner.plan


class _Planner:
    def __init__(self) -> None:
        self.plan = Plan()
        self._kernels: dict[object, int] = {}
        self._places: dict[Buffer, Address] = {}

    def function(self, name: str, program: Program, input_names: Sequence[str]) -> Function:
        symbols = _symbols(program)
        for index, view in enumerate(program.inputs):
            self._places[view.buffer] = Address("input", index, 0)
        stages = [Section(), *(Section(s.when, s.symbol, s.back) for s in program.stages)]
        reading = {stage.symbol: index for index, stage in enumerate(stages) if stage.symbol}

        def earliest(size: Size) -> int:
            return max((reading.get(s, 0) for s in getattr(size, "free_symbols", ())), default=0)

        typical = dict.fromkeys(reading, sympy.Integer(_TYPICAL_SIZE))
        typical |= {s.symbol: s.value_at(s.most or max(s.least, _TYPICAL_SIZE)) for s in symbols}
        lives: list[Lives] = [{} for _ in stages]
        for buffer, life in _lives(program).items():
            lives[earliest(buffer.elements)][buffer] = life
        for index, stage in enumerate(stages):
            first = sum(len(earlier.slots) for earlier in stages[:index])
            stage.slots = self._share_slots(lives[index], typical, first)
            buffers = [*lives[index], *(view.buffer for view in program.inputs if not index)]
            stage.indexed = [
                *dict.fromkeys(b.elements for b in buffers if not is_fixed(b.elements))
            ]
        for condition in program.conditions:
            stages[earliest(condition)].conditions.append(condition)
        for stage, own in zip(stages[1:], program.stages, strict=True):
            stage.source = self._port("a number", own.source) if own.source else None
        ends = [0, *(each.first for each in program.stages), len(program.launches)]
        for stage, (first, end) in zip(stages, pairwise(ends), strict=True):
            stage.steps = [self._step(launch) for launch in program.launches[first:end]]
        inputs = [self._port(*port) for port in zip(input_names, program.inputs, strict=True)]
        for index in program.written_inputs:
            inputs[index] = replace(inputs[index], is_written=True)
        outputs = [self._port(f"output{i}", view) for i, view in enumerate(program.outputs)]
        variants = [
            self.function(f"{name}_variant{index}", variant, input_names)
            for index, variant in enumerate(program.variants)
        ]
        return Function(name, inputs, outputs, symbols, stages, variants)

    def _share_slots(self, lives: Lives, typical: dict[Any, Any], first: int) -> list[list[Size]]:
        sizes = {buffer: buffer.elements * buffer.dtype.itemsize for buffer in lives}
        slots = share_slots(lives, {buffer: evaluate(sizes[buffer], typical) for buffer in lives})
        for index, slot in enumerate(slots, first):
            self._places |= dict.fromkeys(slot, Address("slot", index, 0))
        return [list(dict.fromkeys(sizes[buffer] for buffer in slot)) for slot in slots]

    def _port(self, name: str, view: View) -> Port:
        dtype = str(view.buffer.dtype).removeprefix("torch.")
        if dtype not in DTYPES:
            raise InputError(f"{name} has the dtype {dtype}; choose from {', '.join(DTYPES)}")
        if len(view.shape) > _MAX_RANK:
            raise InputError(f"{name} has {len(view.shape)} dimensions; the limit is {_MAX_RANK}")
        return Port(name, dtype, view.shape, self._address(view))

    def _step(self, launch: Launch) -> Step:
        arguments = [self._argument(launch, name) for name in launch.arguments]
        return Step(self._kernel(launch), launch.grid, tuple(arguments))

    def _argument(self, launch: Launch, name: str) -> Address | Float | Size:
        value, slot = launch.arguments[name], slot_of(launch.signature[name])
        if isinstance(value, View):
            return self._address(value)
        if is_fixed(value):
            return slot.encode(int(value) if slot.kind == "i" else float(value))
        if slot.is_narrow_float:
            raise CompileError(f"cannot export {name}, a 16-bit float that differs between calls")
        return value if slot.kind == "i" else Float(value, slot.bits)

    def _kernel(self, launch: Launch) -> int:
        key = (launch.kernel.cache_key, repr(launch.signature), repr(launch.constants))
        if key not in self._kernels:
            self._kernels[key] = len(self.plan.kernels)
            types = {name: parse_type(name, launch.signature[name]) for name in launch.arguments}
            self.plan.kernels.append(
                Signature(launch.kernel, types, launch.constants, _KERNEL_OPTIONS)
            )
        return self._kernels[key]

    def _address(self, view: View) -> Address:
        if view.buffer not in self._places:
            self._places[view.buffer] = self._keep(view.buffer)
        start = self._places[view.buffer]
        offset = start.offset + view.offset * view.buffer.dtype.itemsize
        return Address(start.area, start.index, offset)

    def _keep(self, buffer: Buffer) -> Address:
        """Places a constant or state, in the order of first use."""
        plan, data = self.plan, bytes_of(buffer.data)
        if buffer.kind == "constant":
            return Address("weights", 0, plan.weights.add(data))
        offset = plan.state_bytes
        plan.state_bytes += aligned(data.size) or ALIGNMENT
        if data.any():
            plan.initial_state.append((offset, plan.weights.add(data), data.size))
        return Address("state", 0, offset)


def _lives(program: Program) -> Lives:
    """Outputs outlive all launches."""
    lives: Lives = {}
    uses: list[list[Any]] = [[*launch.arguments.values()] for launch in program.launches]
    uses.append([*program.outputs])
    for stage in program.stages:
        uses[stage.first].append(stage.source)
    for index, used in enumerate(uses):
        for view in used:
            if isinstance(view, View) and view.buffer.kind == "scratch":
                lives[view.buffer] = (lives.get(view.buffer, (index,))[0], index)
    for index, stage in enumerate(program.stages):
        top = program.stages[index - stage.back].first
        for buffer, (first, last) in lives.items() if stage.back else ():
            if first < top <= last:  # the loop's next turn needs it again
                lives[buffer] = first, max(last, stage.first)
    return lives


def _symbols(program: Program) -> list[Symbol]:
    """Each is read from the first dimension that is linear in it alone."""
    found: dict[Any, Symbol] = {}
    for index, view in enumerate(program.inputs):
        for axis, size in enumerate(view.shape):
            if is_fixed(size) or len(size.free_symbols) > 1 or size.free_symbols <= found.keys():
                continue
            (symbol,) = size.free_symbols
            scale, plus = size.coeff(symbol), size.subs(symbol, 0)
            if scale > 0 and size == scale * symbol + plus:
                least, most = program.ranges[symbol]
                least = max(least, int(-((plus - 1) // scale)))  # nothing was compiled for size 0
                least, most = int(scale * least + plus), most and int(scale * most + plus)
                others = [variant.inputs[index].shape[axis] for variant in program.variants]
                smallest = min([least, *filter(is_fixed, others)])
                limits = least, most, int(smallest)
                found[symbol] = Symbol(symbol, index, axis, int(scale), int(plus), *limits)
    return list(found.values())

"""Makes the plan of a model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy

from ...compilation.switches import dump_model
from ...deploy.signature import Signature, parse_type
from ...errors import CompileError, InputError
from ...launch.slots import slot_of
from ...model_ir.ir import Buffer, EntryPoint, Function, Launch, View
from ...model_ir.printer import format_model
from ...model_ir.sizes import Condition, Size, evaluate, is_fixed, symbols_of
from ...model_ir.verifier import verify_model
from .index import describe
from .liveness import LiveRange, live_ranges
from .memory_planning import share_slots
from .printer import format_index
from .records import (
    Address,
    Dimension,
    Float,
    InitialState,
    Plan,
    PlannedArgument,
    PlannedFunction,
    PlannedLaunch,
    PlannedSegment,
    Port,
)
from .verifier import verify_plan
from .weights_file import ALIGNMENT, aligned

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
_MAX_RANK = 8  # as in model.h
_TYPICAL_SIZE = 64
# An index outside an embedding is an error, not a crash. Overflow is not worth its checks.
_KERNEL_OPTIONS = {"debug": True, "sanitize_overflow": False}


def make_plan(entry_points: Sequence[EntryPoint]) -> Plan:
    """The entry points share kernels, weights and state."""
    dump_model("model_ir", lambda: format_model(entry_points))
    verify_model(entry_points)
    planner = _Planner()
    planner.plan.functions = [planner.function(each) for each in entry_points]
    dump_model("plan", lambda: format_index(describe(planner.plan)))
    verify_plan(planner.plan)
    return planner.plan


class _Planner:
    def __init__(self) -> None:
        self.plan = Plan()
        self._kernels: dict[object, int] = {}
        self._places: dict[Buffer, Address] = {}

    def function(self, entry_point: EntryPoint) -> PlannedFunction:
        name, input_names, function = entry_point
        for index, view in enumerate(function.inputs):
            self._places[view.buffer] = Address(view.buffer, "input", index)
        dimensions = _dimensions(function)
        segments = [PlannedSegment()]
        segments += [
            PlannedSegment(when=each.when, symbol=each.symbol, back=each.back)
            for each in function.segments
        ]
        self._plan_memory(function, dimensions, segments)
        for condition in function.conditions:
            segments[_first_to_know(condition, segments)].conditions.append(condition)
        for segment, own in zip(segments[1:], function.segments, strict=True):
            segment.source = self._port("a number", own.source) if own.source else None
        ends = [0, *(each.first for each in function.segments), len(function.launches)]
        for segment, (first, end) in zip(segments, pairwise(ends), strict=True):
            segment.launches = [self._launch(launch) for launch in function.launches[first:end]]
        inputs = [self._port(*port) for port in zip(input_names, function.inputs, strict=True)]
        for index in function.written_inputs:
            inputs[index] = replace(inputs[index], is_written=True)
        outputs = [self._port(f"output{i}", view) for i, view in enumerate(function.outputs)]
        variants = [
            self.function(EntryPoint(f"{name}_variant{index}", input_names, variant))
            for index, variant in enumerate(function.variants)
        ]
        return PlannedFunction(name, inputs, outputs, dimensions, segments, variants)

    def _plan_memory(
        self, function: Function, dimensions: list[Dimension], segments: list[PlannedSegment]
    ) -> None:
        """A scratch buffer gets its slot in the first segment that knows its size."""
        typical = {each.symbol: _TYPICAL_SIZE for each in segments if each.symbol}
        for each in dimensions:
            typical[each.symbol] = each.value_at(each.most or max(each.least, _TYPICAL_SIZE))
        by_segment: list[dict[Buffer, LiveRange]] = [{} for _ in segments]
        for buffer, live in live_ranges(function).items():
            by_segment[_first_to_know(buffer.elements, segments)][buffer] = live
        segments[0].indexed = _varying_sizes(view.buffer for view in function.inputs)
        slot_count = 0
        for segment, lives in zip(segments, by_segment, strict=True):
            sizes = {buffer: evaluate(buffer.size_in_bytes, typical) for buffer in lives}
            segment.slots = share_slots(lives, sizes)
            segment.indexed = list(dict.fromkeys(_varying_sizes(lives) + segment.indexed))
            for slot in segment.slots:
                self._places |= {buffer: Address(buffer, "slot", slot_count) for buffer in slot}
                slot_count += 1

    def _port(self, name: str, view: View) -> Port:
        dtype = view.buffer.dtype.name
        if dtype not in DTYPES:
            raise InputError(f"{name} has the dtype {dtype}; choose from {', '.join(DTYPES)}")
        if len(view.shape) > _MAX_RANK:
            raise InputError(f"{name} has {len(view.shape)} dimensions; the limit is {_MAX_RANK}")
        return Port(name, dtype, view.shape, self._address(view))

    def _launch(self, launch: Launch) -> PlannedLaunch:
        arguments = tuple(self._argument(launch, name) for name in launch.arguments)
        return PlannedLaunch(self._kernel(launch), launch.module, launch.grid, arguments)

    def _argument(self, launch: Launch, name: str) -> PlannedArgument:
        value, slot = launch.arguments[name], slot_of(launch.signature[name])
        if isinstance(value, View):
            return self._address(value)
        if isinstance(value, float) or is_fixed(value):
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
            self.plan.kept.append(self._places[view.buffer])
        start = self._places[view.buffer]
        return replace(start, offset=start.offset + view.offset * view.buffer.dtype.itemsize)

    def _keep(self, buffer: Buffer) -> Address:
        """Places a constant or state, in the order of first use."""
        plan, data = self.plan, buffer.data
        assert data is not None
        if buffer.kind == "constant":
            return Address(buffer, "weights", offset=plan.weights.add(data))
        offset = plan.state_bytes
        plan.state_bytes += aligned(data.size) or ALIGNMENT
        if data.any():
            plan.initial_state.append(InitialState(offset, plan.weights.add(data), data.size))
        return Address(buffer, "state", offset=offset)


def _first_to_know(size: Size | Condition, segments: list[PlannedSegment]) -> int:
    """The place of the segment that reads the last of the numbers in it."""
    symbols = symbols_of(size)
    return max((at for at, each in enumerate(segments) if each.symbol in symbols), default=0)


def _varying_sizes(buffers: Iterable[Buffer]) -> list[Size]:
    return [buffer.elements for buffer in buffers if not is_fixed(buffer.elements)]


def _dimensions(function: Function) -> list[Dimension]:
    """Each symbol is read from the first axis whose size is linear in it alone."""
    found: dict[sympy.Symbol, Dimension] = {}
    for index, view in enumerate(function.inputs):
        for axis, size in enumerate(view.shape):
            if isinstance(size, int) or len(size.free_symbols) != 1:
                continue
            (symbol,) = size.free_symbols
            scale, plus = size.coeff(symbol), size.subs(symbol, 0)
            if symbol in found or scale <= 0 or size != scale * symbol + plus:
                continue
            least, most = function.ranges[symbol]
            least = max(least, int(-((plus - 1) // scale)))  # nothing was compiled for size 0
            least_size = int(scale * least + plus)
            others = [variant.inputs[index].shape[axis] for variant in function.variants]
            found[symbol] = Dimension(
                symbol=symbol,
                input=index,
                axis=axis,
                scale=int(scale),
                plus=int(plus),
                least=least_size,
                most=most and int(scale * most + plus),
                smallest=int(min([least_size, *filter(is_fixed, others)])),
            )
    return list(found.values())

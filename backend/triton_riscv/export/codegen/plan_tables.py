"""A plan as the tables of backend/runtime/model/plan.h."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from ...compilation.pipeline import Compiled
from ...deploy.program import c_string
from ...model_ir.sizes import Condition, Size, is_fixed, symbols_of
from ..plan.records import (
    Address,
    Dimension,
    Float,
    Plan,
    PlannedArgument,
    PlannedFunction,
    PlannedLaunch,
    PlannedSegment,
    Port,
)
from .expressions import c_expression
from .header import call_prototype, opening_prototype
from .literals import c_array, c_list, c_struct

_MAX_INDEX = 2**31 - 1
_MAX_RESERVED = 1 << 34  # more is left to the call that needs it


@dataclass(frozen=True)
class Library:
    name: str
    cpu: str
    plan: Plan
    kernels: Sequence[Compiled]
    checksum: tuple[int, int]


class _FunctionTables:
    """A size that is not fixed has a place in the array `sizes`, and is computed once a call."""

    def __init__(self, function: PlannedFunction, kernels: Sequence[Compiled]) -> None:
        self._function, self._kernels = function, kernels
        symbols = [each.symbol for each in function.dimensions] + function.numbers()
        self._symbols = {symbol: f"sizes[{i}]" for i, symbol in enumerate(symbols, 1)}
        self._sizes = {text: i for i, text in enumerate(["0", *self._symbols.values()])}
        self._variants = [_FunctionTables(variant, kernels) for variant in function.variants]
        self.initializer = self._function_struct()

    def size_functions(self) -> str:
        """The definitions that `initializer` needs before it."""
        derived = list(self._sizes.items())[1 + len(self._symbols) :]
        body = "".join(f"  sizes[{index}] = {text};\n" for text, index in derived)
        own = f"static void derive_{self._function.name}_sizes(int64_t *sizes) {{\n{body}}}\n"
        return own + "".join(variant.size_functions() for variant in self._variants)

    def _function_struct(self) -> str:
        function = self._function
        inputs, outputs = [*map(self._port, function.inputs)], [*map(self._port, function.outputs)]
        segments, slot_count, launch_count = [], 0, 0
        for segment in function.segments:
            segments.append(self._segment(segment, slot_count, launch_count))
            slot_count += len(segment.slots)
            launch_count += len(segment.launches)
        return c_struct(
            name=c_string(function.name),
            input_count=len(inputs),
            inputs=c_array("const struct port", inputs),
            output_count=len(outputs),
            outputs=c_array("const struct port", outputs),
            symbol_count=len(function.dimensions),
            symbols=c_array("const struct symbol", map(_symbol, function.dimensions)),
            segment_count=len(segments),
            segments=c_array("const struct segment", segments),
            variant_count=len(self._variants),
            variants=c_array("const struct function", (v.initializer for v in self._variants)),
            slot_count=slot_count,
            size_count=max(len(each._sizes) for each in [self, *self._variants]),
            derive_sizes=f"derive_{function.name}_sizes",
        )

    def _segment(self, segment: PlannedSegment, first_slot: int, first_launch: int) -> str:
        conditions = self._conditions(segment)
        slots = [self._greatest(buffer.size_in_bytes for buffer in slot) for slot in segment.slots]
        reading: dict[str, object] = {}
        if segment.source:
            reading["read"] = self._sizes[self._symbols[segment.symbol]]
            reading["source"] = self._port(segment.source)
        return c_struct(
            reading,
            when=self._computed(self._expression(segment.when)),
            back=segment.back,
            condition_count=len(conditions),
            conditions=c_array("const struct condition", conditions),
            first_slot=first_slot,
            slot_count=len(slots),
            slot_bytes=c_array("const struct term", map(self._computed, slots)),
            first_launch=first_launch,
            launch_count=len(segment.launches),
            launches=c_array("struct launch", map(self._launch, segment.launches)),
        )

    def _conditions(self, segment: PlannedSegment) -> list[str]:
        texts = {
            self._expression(each): self._function.in_words(each) for each in segment.conditions
        }
        indexed = list(segment.indexed)
        # A number that was read is tested alone too, as a product of it could wrap around.
        if any(segment.symbol in symbols_of(size) for size in indexed):
            indexed.append(segment.symbol)
        limit = f"{self._greatest(indexed)} <= {_MAX_INDEX}"
        texts[limit] = f"no tensor in the model has more than {_MAX_INDEX} elements"
        return [
            c_struct(holds=self._computed(test), text=c_string(text))
            for test, text in texts.items()
        ]

    def _launch(self, launch: PlannedLaunch) -> str:
        kernel = self._kernels[launch.kernel]
        terms = c_list(map(self._term, [*launch.grid, *launch.arguments]))
        return c_struct(
            kernel=c_string(kernel.name),
            module=c_string(launch.module),
            function=c_struct(programs=kernel.symbol, arena_bytes=kernel.arena_bytes),
            argument_count=len(launch.arguments),
            terms=f"(const struct term[]){terms}",
        )

    def _port(self, port: Port) -> str:
        return c_struct(
            name=c_string(port.name),
            dtype=f"TRITON_RISCV_{port.dtype.upper()}",
            rank=len(port.shape),
            is_written=int(port.is_written),
            data=self._term(port.address),
            shape=c_list(map(self._term, port.shape or [0])),
        )

    def _term(self, value: PlannedArgument, base: str = "BASE_NONE") -> str:
        if isinstance(value, Address):
            return self._term(value.offset, self._base(value))
        if isinstance(value, Float):
            return self._computed(f"bits{value.bits}_of({self._expression(value.value)})")
        if is_fixed(value):
            return c_struct(base=base, plus=f"{int(value) % 2**64}u")
        return self._computed(self._expression(value), base)

    def _base(self, address: Address) -> str:
        if address.area == "input":
            return f"BASE_INPUTS + {address.index}"
        if address.area == "slot":
            return f"BASE_INPUTS + {len(self._function.inputs) + address.index}"
        return f"BASE_{address.area.upper()}"

    def _computed(self, expression: str, base: str = "BASE_NONE") -> str:
        return c_struct(base=base, size=self._sizes.setdefault(expression, len(self._sizes)))

    def _greatest(self, sizes: Iterable[Size]) -> str:
        texts = dict.fromkeys(map(self._expression, sizes))
        return reduce(lambda left, right: f"size_max({left}, {right})", texts, "0")

    def _expression(self, size: Size | Condition) -> str:
        return c_expression(size, self._symbols)


def _symbol(dimension: Dimension) -> str:
    return c_struct(
        input=dimension.input,
        axis=dimension.axis,
        scale=dimension.scale,
        plus=dimension.plus,
        least=dimension.least,
        most=dimension.most or "INT64_MAX",
        smallest=dimension.smallest,
    )


def source(library: Library) -> str:
    plan, name = library.plan, library.name
    tables = [_FunctionTables(function, library.kernels) for function in plan.functions]
    functions = [each for first in plan.functions for each in (first, *first.variants)]
    initial_state = (c_struct(row._asdict()) for row in plan.initial_state)
    whole = c_struct(
        cpu=c_string(library.cpu),
        weights_bytes=plan.weights.size,
        weights_checksum=c_list(f"{word}u" for word in library.checksum),
        state_bytes=plan.state_bytes,
        scratch_bytes=min(max(each.scratch_bytes() for each in plan.functions), _MAX_RESERVED),
        segment_count=max(len(each.segments) for each in functions),
        initial_state_count=len(plan.initial_state),
        initial_state=c_array("const struct initial_state", initial_state),
        function_count=len(tables),
        functions=c_array("const struct function", (each.initializer for each in tables)),
    )
    lines = ['#include "model/plan.h"']
    lines += [f"triton_riscv_kernel {kernel.symbol};" for kernel in library.kernels]
    lines += [each.size_functions() for each in tables]
    lines.append(f"const struct plan {name}_plan = {whole};")
    call = f"triton_riscv_model_open(&{name}_plan, weights)"
    lines.append(f"{opening_prototype(name)} {{\n  return {call};\n}}")
    for index, function in enumerate(plan.functions):
        call = f"triton_riscv_model_call(model, &{name}_plan.functions[{index}], inputs, outputs)"
        lines.append(f"{call_prototype(name, function)} {{\n  return {call};\n}}")
    return "\n".join(lines) + "\n"

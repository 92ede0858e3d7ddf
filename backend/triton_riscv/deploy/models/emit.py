"""A plan as C: the tables of plan.h, and a header for the library's users."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate

from ...compilation.pipeline import Compiled
from ..program import c_string
from .files import WEIGHTS
from .plan import Address, Float, Function, Plan, Port, Section, Step
from .sizes import Size, c_expression, is_fixed

MARK = "/* A model exported by triton-riscv"
_MAX_INDEX = 2**31 - 1
_MAX_RESERVED = 1 << 34  # more is left to the call that needs it


@dataclass(frozen=True)
class Library:
    name: str
    cpu: str
    plan: Plan
    kernels: Sequence[Compiled]
    checksum: tuple[int, int]


def c_array(kind: str, items: Iterable[object]) -> str:
    """At file scope, it is static."""
    listed = "".join(f"\n  {item}," for item in items)
    return f"({kind}[]){{{listed}}}" if listed else "0"


def _braced(*fields: object) -> str:
    return f"{{{', '.join(map(str, fields))}}}"


def _named(**fields: object) -> str:
    return _braced(*(f".{name} = {value}" for name, value in fields.items()))


def _arrays(*arrays: tuple[str, str, str, list[str]]) -> list[str]:
    return [
        f".{one}_count = {len(items)}, .{name} = {c_array(kind, items)}"
        for one, name, kind, items in arrays
    ]


class _Tables:
    """One function's. Each size that is not fixed is computed once for a call."""

    def __init__(self, function: Function, kernels: Sequence[Compiled]) -> None:
        self._function, self._kernels = function, kernels
        symbols = [s.symbol for s in function.symbols] + function.numbers()
        self._symbols = {symbol: f"sizes[{i}]" for i, symbol in enumerate(symbols, 1)}
        self._sizes = {text: i for i, text in enumerate(["0", *self._symbols.values()])}

    def _computed(self, text: str, base: str = "0") -> str:
        return _braced(base, self._sizes.setdefault(text, len(self._sizes)), 0)

    def _term(self, value: Address | Float | Size, base: str = "0") -> str:
        if isinstance(value, Address):
            first = {"input": 0, "slot": len(self._function.inputs)}.get(value.area)
            base = value.area.upper() if first is None else f"INPUTS + {first + value.index}"
            return self._term(value.offset, f"BASE_{base}")
        if isinstance(value, Float):
            return self._computed(
                f"bits{value.bits}_of({c_expression(value.value, self._symbols)})"
            )
        if is_fixed(value):
            return _braced(base, 0, f"{int(value) % 2**64}u")
        return self._computed(c_expression(value, self._symbols), base)

    def _greatest(self, sizes: Iterable[Size]) -> str:
        texts = (c_expression(size, self._symbols) for size in sizes)
        return reduce(lambda left, right: f"size_max({left}, {right})", texts, "0")

    def _port(self, port: Port) -> str:
        dtype, shape = f"TRITON_RISCV_{port.dtype.upper()}", map(self._term, port.shape or [0])
        address = self._term(port.address)
        return _named(
            name=c_string(port.name),
            dtype=dtype,
            rank=len(port.shape),
            is_written=int(port.is_written),
            data=address,
            shape=_braced(*shape),
        )

    def _launch(self, step: Step) -> str:
        kernel = self._kernels[step.kernel]
        terms = _braced(*map(self._term, [*step.grid, *step.arguments]))
        function = _braced(kernel.symbol, kernel.arena_bytes, 0)
        count = len(step.arguments)
        return _braced(c_string(kernel.name), function, count, f"(const struct term[]){terms}")

    def _conditions(self, stage: Section) -> list[str]:
        names = _dimension_names(self._function)
        conditions = {
            c_expression(condition, self._symbols): _in_words(condition, names)
            for condition in stage.conditions
        }
        # A number that was read is tested alone too, as a product of it could wrap around.
        is_size = any(size.has(stage.symbol) for size in stage.indexed if stage.symbol)
        limit = f"{self._greatest(stage.indexed + [stage.symbol] * is_size)} <= {_MAX_INDEX}"
        conditions[limit] = f"no tensor in the model has more than {_MAX_INDEX} elements"
        return [_braced(self._computed(c), c_string(text)) for c, text in conditions.items()]

    def _stage(self, stage: Section, first_slot: int) -> str:
        slots = [self._computed(self._greatest(slot)) for slot in stage.slots]
        fields = _arrays(
            ("condition", "conditions", "const struct condition", self._conditions(stage)),
            ("slot", "slot_bytes", "const struct term", slots),
            ("launch", "launches", "struct launch", [*map(self._launch, stage.steps)]),
        )
        fields.append(f".when = {self._computed(c_expression(stage.when, self._symbols))}")
        fields.append(f".back = {stage.back}, .first_slot = {first_slot}")
        if stage.source:
            fields.append(f".read = {self._sizes[self._symbols[stage.symbol]]}")
            fields.append(f".source = {self._port(stage.source)}")
        return _braced(*fields)

    def definition(self) -> tuple[str, str]:
        """What must come first, and the `struct function`."""
        function = self._function
        symbols = [
            _braced(s.input, s.axis, s.scale, s.plus, s.least, s.most or "INT64_MAX", s.smallest)
            for s in function.symbols
        ]
        variants = [_Tables(variant, self._kernels) for variant in function.variants]
        theirs = [variant.definition() for variant in variants]
        *firsts, slots = accumulate((len(stage.slots) for stage in function.stages), initial=0)
        fields = _arrays(
            ("input", "inputs", "const struct port", [*map(self._port, function.inputs)]),
            ("output", "outputs", "const struct port", [*map(self._port, function.outputs)]),
            ("symbol", "symbols", "const struct symbol", symbols),
            ("stage", "stages", "const struct stage", [*map(self._stage, function.stages, firsts)]),
            ("variant", "variants", "const struct function", [table for _, table in theirs]),
        )
        size_count = max(len(each._sizes) for each in [self, *variants])
        fields.append(f".slot_count = {slots}")
        fields.append(f".size_count = {size_count}, .derive_sizes = sizes_{function.name}")
        derived = list(self._sizes.items())[1 + len(self._symbols) :]
        body = "".join(f"  sizes[{index}] = {text};\n" for text, index in derived)
        derive = f"static void sizes_{function.name}(int64_t *sizes) {{\n{body}}}\n"
        return derive + "".join(first for first, _ in theirs), _braced(*fields)


def _dimension_names(function: Function) -> dict[str, str]:
    names = {str(symbol): f"number{i}" for i, symbol in enumerate(function.numbers())}
    for s in function.symbols:
        size = f"{function.inputs[s.input].name}.shape[{s.axis}]"
        size = f"({size} - {s.plus})" if s.plus else size
        names[str(s.symbol)] = f"({size} / {s.scale})" if s.scale != 1 else size
    return names


def _in_words(size: Size, names: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), str(size))


def _prototypes(library: Library) -> list[str]:
    """That of opening, then each function's."""
    calls = (
        f"int {library.name}_{function.name}(triton_riscv_model *model,\n"
        "    const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs)"
        for function in library.plan.functions
    )
    return [f"triton_riscv_model *{library.name}_open(const char *weights)", *calls]


def source(library: Library) -> str:
    plan, name = library.plan, library.name
    tables = [_Tables(function, library.kernels).definition() for function in plan.functions]
    scratch = min(max(function.scratch_bytes() for function in plan.functions), _MAX_RESERVED)
    stages = max(len(each.stages) for f in plan.functions for each in [f, *f.variants])
    initial = c_array("const struct initial_state", (_braced(*row) for row in plan.initial_state))
    opening, *calls = _prototypes(library)
    definitions = "".join(
        f"{call} {{\n  return triton_riscv_model_call(model, {name}_plan.functions + {index}, "
        "inputs, outputs);\n}\n"
        for index, call in enumerate(calls)
    )
    declarations = "".join(f"triton_riscv_kernel {kernel.symbol};\n" for kernel in library.kernels)
    return f"""#include "plan.h"
{declarations}{"".join(first for first, _ in tables)}
const struct plan {name}_plan = {{
  .cpu = {c_string(library.cpu)},
  .weights_bytes = {plan.weights.size},
  .weights_checksum = {_braced(*(f"{part}u" for part in library.checksum))},
  .state_bytes = {plan.state_bytes}, .scratch_bytes = {scratch},
  .stage_count = {stages},
  .initial_state_count = {len(plan.initial_state)}, .initial_state = {initial},
  .functions = {c_array("const struct function", (table for _, table in tables))},
}};
{opening} {{ return triton_riscv_model_open(&{name}_plan, weights); }}
{definitions}"""


def _port_lines(function: Function, array: str, ports: Sequence[Port]) -> list[str]:
    names = _dimension_names(function)
    return [
        f"{array}[{index}]  {port.dtype} "
        f"[{', '.join(_in_words(size, names) for size in port.shape)}]"
        + (f"  {port.name}" if array == "inputs" else "")
        + (", which a call changes" if port.is_written else "")
        for index, port in enumerate(ports)
    ]


def _description(function: Function) -> str:
    lines = _port_lines(function, "inputs", function.inputs)
    lines += _port_lines(function, "outputs", function.outputs)
    lines += [
        f"{function.inputs[s.input].name}.shape[{s.axis}] is {s.smallest} "
        + (f"to {s.most}" if s.most else "or more")
        for s in function.symbols
    ]
    kinds = {
        tuple((port.dtype, len(port.shape)) for port in each.outputs)
        for each in [function, *function.variants]
    }
    if len(kinds) > 1:
        lines.append("with a size of 0 or 1, an output may have another rank or dtype")
    if function.numbers():
        lines.append("number0 and so on depend on the inputs' values")
    return "/* " + "\n * ".join(lines) + " */"


def header(library: Library, common: str) -> str:
    """`common` is the text of model.h."""
    opening, *calls = _prototypes(library)
    declarations = "\n".join(
        f"{_description(function)}\nenum {{ {prefix}_INPUTS = {len(function.inputs)}, "
        f"{prefix}_OUTPUTS = {len(function.outputs)} }};\n{call};\n"
        for function, call in zip(library.plan.functions, calls, strict=True)
        for prefix in [f"{library.name}_{function.name}".upper()]
    )
    return f"""{MARK}, for {library.cpu}.
 *
 * Link with -l{library.name} -lm -pthread. A call returns 0, or else a failure that
 * triton_riscv_model_error describes. It fills in `outputs`, whose data are the model's own: read
 * them before its next call.
 */
{common}
#ifndef TRITON_RISCV_MODEL_{library.name}_H
#define TRITON_RISCV_MODEL_{library.name}_H

#ifdef __cplusplus
extern "C" {{
#endif

/* Takes the path of {WEIGHTS}, which it maps and checks. Returns NULL if it fails. */
{opening};

{declarations}
#ifdef __cplusplus
}}
#endif

#endif
"""

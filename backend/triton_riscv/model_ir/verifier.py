"""Checks what the planner and the C runtime take for granted of the model IR."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..errors import CompileError
from .ir import EntryPoint, Function, Launch, View
from .sizes import Size, extent, is_fixed


def verify_model(entry_points: Sequence[EntryPoint]) -> None:
    for each in entry_points:
        for function in each.function, *each.function.variants:
            for fault in _faults(function, len(each.input_names)):
                raise CompileError(
                    f"the model IR of {each.name} is invalid, "
                    f"which is a fault of triton-riscv: {fault}"
                )


def _faults(function: Function, input_count: int) -> Iterator[str]:
    inputs = {view.buffer for view in function.inputs}
    if len(inputs) != input_count or any(buffer.kind != "input" for buffer in inputs):
        yield f"it must have {input_count} inputs, each in an input buffer of its own"
    if not all(map(_may_be_contiguous, function.outputs)):
        yield "an output is not contiguous"
    uses = [("an output", view) for view in function.outputs]
    uses += [("a segment's number", each.source) for each in function.segments if each.source]
    for index, launch in enumerate(function.launches):
        label = f"launch {index} ({launch.kernel.__name__})"
        yield from (f"{label} {fault}" for fault in _launch_faults(launch))
        uses += [(f"an argument of {label}", view) for view in launch.views()]
    for label, view in uses:
        if view.buffer.kind == "input" and view.buffer not in inputs:
            yield f"{label} is another function's input"
        yield from (f"{label} {fault}" for fault in _view_faults(view))
    yield from _segment_faults(function)


def _may_be_contiguous(view: View) -> bool:
    """As far as numbers tell. Two formulas may be equal without looking alike."""
    expected: Size = 1
    for size, stride in zip(view.shape[::-1], view.strides[::-1], strict=True):
        if size != 1 and is_fixed(stride) and is_fixed(expected) and stride != expected:
            return 0 in view.shape
        expected *= size
    return True


def _launch_faults(launch: Launch) -> Iterator[str]:
    parameters = [name for name, kind in launch.signature.items() if kind != "constexpr"]
    if list(launch.arguments) != parameters:
        yield f"has the arguments {list(launch.arguments)}, but takes {parameters}"
    for name, value in launch.arguments.items():
        if isinstance(value, View) != launch.signature[name].startswith("*"):
            yield f"gives {name} a value that is no {launch.signature[name]}"


def _view_faults(view: View) -> Iterator[str]:
    buffer = view.buffer
    if buffer.kind in ("constant", "state") and (
        buffer.data is None or buffer.data.size != buffer.size_in_bytes
    ):
        yield f"lies in a {buffer.kind} buffer that lacks its {buffer.size_in_bytes} bytes"
    length = extent(view.shape, view.strides)
    end = view.offset + length
    # Symbolic sizes are left out: whether they fit can depend on conditions that SymPy cannot use.
    if length != 0 and is_fixed(end) and is_fixed(buffer.elements) and end > buffer.elements:
        yield f"ends at element {end} of a buffer of {buffer.elements}"


def _segment_faults(function: Function) -> Iterator[str]:
    starts = [0, *(segment.first for segment in function.segments), len(function.launches)]
    if any(earlier > later for earlier, later in pairwise(starts)):
        yield "its segments are out of order"
    for index, segment in enumerate(function.segments):
        if (segment.symbol is None) != (segment.source is None):
            yield f"segment {index + 1} has only one of a symbol and its source"
        if not 0 <= segment.back <= index:
            yield f"segment {index + 1} goes back too far"

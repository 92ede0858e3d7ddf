"""Checks a plan's memory by following its launches, in another way than the planner reasons."""

from collections.abc import Iterator

from ...errors import CompileError
from ...model_ir.ir import Buffer
from .records import Address, Plan, PlannedFunction, PlannedSegment

_Use = tuple[str, list[Address]]
"""Something that uses several buffers at once, such as a launch, and its name."""


def verify_plan(plan: Plan) -> None:
    functions = [each for first in plan.functions for each in (first, *first.variants)]
    faults = [f"in {each.name}, {fault}" for each in functions for fault in _slot_faults(each)]
    for fault in [*_overlaps(plan), *faults]:
        raise CompileError(f"the plan is invalid, which is a fault of triton-riscv: {fault}")


def _overlaps(plan: Plan) -> Iterator[str]:
    for area, size in ("weights", plan.weights.size), ("state", plan.state_bytes):
        end = 0
        for start in (each for each in plan.kept if each.area == area):
            if start.offset < end:
                yield f"two buffers overlap at byte {start.offset} of the {area}"
            end = start.offset + start.buffer.size_in_bytes
        if end > size:
            yield f"a buffer ends at byte {end} of the {area}, which has {size}"


def _slot_faults(function: PlannedFunction) -> Iterator[str]:
    """A buffer's first use gives it its contents. At each later one it must still have its slot."""
    slots = [slot for segment in function.segments for slot in segment.slots]
    first_uses: dict[Buffer, str] = {}
    holders: dict[int, Buffer] = {}
    for name, addresses in _uses_in_order(function):
        taken: dict[int, Buffer] = {}
        for address in (each for each in addresses if each.area == "slot"):
            buffer, slot = address.buffer, address.index
            is_first = first_uses.setdefault(buffer, name) == name
            if slot >= len(slots) or buffer not in slots[slot]:
                yield f"{name} uses slot {slot}, which has no room for its buffer"
            elif taken.setdefault(slot, buffer) is not buffer:
                yield f"{name} has two buffers in slot {slot}"
            elif not is_first and holders[slot] is not buffer:
                yield f"{name} needs a buffer in slot {slot}, which another has overwritten"
        holders |= taken


def _uses_in_order(function: PlannedFunction) -> Iterator[_Use]:
    """As if every branch were taken, and every loop ran twice."""
    segments, repeating = function.segments, set()
    index = 0
    while index < len(segments):
        first_launch = sum(len(earlier.launches) for earlier in segments[:index])
        yield from _segment_uses(segments[index], index, first_launch)
        if segments[index].back and index not in repeating:
            repeating.add(index)
            index -= segments[index].back
        else:
            repeating.discard(index)
            index += 1
    yield "the result", [port.address for port in function.outputs]


def _segment_uses(segment: PlannedSegment, index: int, first_launch: int) -> Iterator[_Use]:
    if segment.source:
        yield f"segment {index}", [segment.source.address]
    for number, launch in enumerate(segment.launches, first_launch):
        yield f"launch {number}", [each for each in launch.arguments if isinstance(each, Address)]

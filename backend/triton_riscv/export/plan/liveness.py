"""Finds from which launch to which each scratch buffer must keep its contents."""

from typing import NamedTuple

from ...model_ir.ir import Buffer, Function


class LiveRange(NamedTuple):
    first: int
    last: int


def live_ranges(function: Function) -> dict[Buffer, LiveRange]:
    """The outputs count as one more launch, after all others."""
    uses = [*(launch.views() for launch in function.launches), [*function.outputs]]
    for segment in function.segments:
        if segment.source:
            uses[segment.first].append(segment.source)
    ranges: dict[Buffer, LiveRange] = {}
    for index, views in enumerate(uses):
        for buffer in (view.buffer for view in views if view.buffer.kind == "scratch"):
            first = ranges[buffer].first if buffer in ranges else index
            ranges[buffer] = LiveRange(first, index)
    for index, segment in enumerate(function.segments):
        if not segment.back:
            continue
        top = function.segments[index - segment.back].first
        for buffer, (first, last) in ranges.items():
            if first < top <= last:  # the loop's next turn needs it again
                ranges[buffer] = LiveRange(first, max(last, segment.first))
    return ranges

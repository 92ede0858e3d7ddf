"""The model IR as text, for people. docs/debugging.md explains it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .ir import Argument, Buffer, EntryPoint, Function, Launch, Segment, View


def format_model(entry_points: Sequence[EntryPoint]) -> str:
    printer = _Printer()
    functions = [
        line for each in entry_points for line in printer.function(each.name, each.function)
    ]
    buffers = [_declaration(name, buffer) for buffer, name in printer.names.items()]
    return "\n".join([*buffers, *functions, ""])


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _declaration(name: str, buffer: Buffer) -> str:
    line = f"{name}: {buffer.dtype.name}[{buffer.elements}]"
    if origin := buffer.origin:
        line += f"  # {_listed(origin.names)} {list(origin.shape)} {origin.format} {origin.field}"
    return line.rstrip()


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Buffer, str] = {}
        self._counts: Counter[str] = Counter()

    def function(self, name: str, function: Function) -> Iterator[str]:
        yield f"\nfunction {name}({_listed(map(self._value, function.inputs))}):"
        for symbol, (least, most) in function.ranges.items():
            yield f"  {symbol} is {least} {'or more' if most is None else f'to {most}'}"
        for condition in function.conditions:
            yield f"  require {condition}"
        starts: dict[int, list[str]] = {}
        for number, segment in enumerate(function.segments, 1):
            starts.setdefault(segment.first, []).append(self._segment(number, segment))
        for index, launch in enumerate(function.launches):
            yield from starts.pop(index, ())
            yield f"  {index}: {self._launch(launch)}"
        for lines in starts.values():
            yield from lines
        yield f"  return {_listed(map(self._value, function.outputs))}"
        for index, variant in enumerate(function.variants):
            yield from self.function(f"{name}_variant{index}", variant)

    def _segment(self, number: int, segment: Segment) -> str:
        line = f"segment {number}, if {segment.when}:"
        if segment.source:
            line += f" {segment.symbol} = {self._value(segment.source)}"
        return f"{line} go to segment {number - segment.back}" if segment.back else line

    def _launch(self, launch: Launch) -> str:
        arguments = (f"{name}={self._value(value)}" for name, value in launch.arguments.items())
        call = f"{launch.kernel.__name__}[{_listed(launch.grid)}]({_listed(arguments)})"
        return f"{call}  # {launch.module}" if launch.module else call

    def _value(self, value: Argument) -> str:
        if not isinstance(value, View):
            return str(value)
        buffer = value.buffer
        if buffer not in self.names:
            self.names[buffer] = f"%{buffer.kind}{self._counts[buffer.kind]}"
            self._counts[buffer.kind] += 1
        start = (
            self.names[buffer] if value.offset == 0 else f"({self.names[buffer]} + {value.offset})"
        )
        return f"{start}[{_listed(value.shape)}]"

"""Writes operations in MLIR's generic form, which is the same for every operation and release.

Only functions have their usual heads, by which tools find a kernel's name in a dump.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from .attributes import Location, dictionary, string
from .nodes import Block, Function, Operation, Value
from .types import Signature

# Triton leaves out the `scf.yield` of these when it yields nothing.
_YIELD_BY_DEFAULT = ("scf.for", "scf.if")


def text_of(operation: Operation) -> str:
    printer = _Printer()
    printer.operation(operation, "")
    aliases = [f"#loc{number} = loc({place})" for place, number in printer.locations.items()]
    return "\n".join([*printer.lines, *aliases, ""])


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.locations: dict[str, int] = defaultdict(itertools.count().__next__)
        self._numbers: dict[Value | Block, int] = defaultdict(itertools.count().__next__)

    def operation(self, operation: Operation, indent: str) -> None:
        if isinstance(operation, Function):
            self._function(operation, indent)
            return
        line = indent + (f"{self._names(operation.results)} = " if operation.results else "")
        operands = operation.operands
        line += f'"{operation.name}"({self._names(operands)})'
        if operation.successors:
            line += f"[{', '.join(f'^bb{self._numbers[to]}' for to in operation.successors)}]"
        for index, region in enumerate(operation.regions):
            self.lines.append(line + (", {" if index else " ({"))
            for block in region.blocks:
                self._block(block, indent, operation)
            line = indent + ("})" if region is operation.regions[-1] else "}")
        if operation.attributes:
            line += f" {dictionary(operation.attributes)}"
        types = Signature([v.type for v in operation.operands], [v.type for v in operation.results])
        self.lines.append(f"{line} : {types} {self._location(operation.location)}")

    def _function(self, function: Function, indent: str) -> None:
        entry, *others = function.regions[0].blocks
        is_plain = function.symbol.isascii() and function.symbol.isidentifier()
        name = function.symbol if is_plain else string(function.symbol)
        results = ", ".join(map(str, function.type.results))
        attributes = {key: text for key, text in function.attributes.items() if key != "sym_name"}
        self.lines.append(
            f"{indent}tt.func {function.visibility} @{name}({self._arguments(entry, hints=True)})"
            f" -> ({results}) attributes {dictionary(attributes)} {{"
        )
        self._operations(entry, indent, function)
        for block in others:
            self._block(block, indent, function)
        self.lines.append(f"{indent}}} {self._location(function.location)}")

    def _arguments(self, block: Block, *, hints: bool = False) -> str:
        return ", ".join(
            f"{self._names([value])}: {value.type} "
            + (f"{dictionary(value.hints)} " if hints and value.hints else "")
            + self._location(value.get_loc())
            for value in block.arguments
        )

    def _block(self, block: Block, indent: str, owner: Operation) -> None:
        self.lines.append(f"{indent}^bb{self._numbers[block]}({self._arguments(block)}):")
        self._operations(block, indent, owner)

    def _operations(self, block: Block, indent: str, owner: Operation) -> None:
        for operation in block.operations:
            self.operation(operation, indent + "  ")
        if owner.name in _YIELD_BY_DEFAULT and not block.has_terminator():
            self.operation(Operation("scf.yield", (), (), {}, owner.location), indent + "  ")

    def _names(self, values: Iterable[Value]) -> str:
        return ", ".join([f"%{self._numbers[value]}" for value in values])

    def _location(self, location: Location) -> str:
        return f"loc(#loc{self.locations[str(location)]})"

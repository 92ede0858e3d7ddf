"""Writes operations in MLIR's generic form, which is the same for every operation and release."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from .attributes import Location, dictionary
from .nodes import Block, Operation, Value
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
        line = indent + (f"{self._names(operation.results)} = " if operation.results else "")
        operands = (value.replacement or value for value in operation.operands)
        line += f'"{operation.name}"({self._names(operands)})'
        if operation.successors:
            line += f"[{', '.join(f'^bb{self._numbers[to]}' for to in operation.successors)}]"
        for index, region in enumerate(operation.regions):
            self.lines.append(line + (", {" if index else " ({"))
            for block in region.blocks:
                self._block(block, indent, operation)
            line = indent + ("})" if region is operation.regions[-1] else "}")
        if attributes := operation.all_attributes():
            line += f" {dictionary(attributes)}"
        types = Signature([v.type for v in operation.operands], [v.type for v in operation.results])
        self.lines.append(f"{line} : {types} {self._location(operation.location)}")

    def _block(self, block: Block, indent: str, owner: Operation) -> None:
        arguments = ", ".join(
            f"{self._names([value])}: {value.type} {self._location(value.get_loc())}"
            for value in block.arguments
        )
        self.lines.append(f"{indent}^bb{self._numbers[block]}({arguments}):")
        for operation in block.operations:
            self.operation(operation, indent + "  ")
        if owner.name in _YIELD_BY_DEFAULT and not block.has_terminator():
            self.operation(Operation("scf.yield", (), (), {}, owner.location), indent + "  ")

    def _names(self, values: Iterable[Value]) -> str:
        return ", ".join([f"%{self._numbers[value]}" for value in values])

    def _location(self, location: Location) -> str:
        return f"loc(#loc{self.locations[str(location)]})"

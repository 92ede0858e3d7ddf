"""Where the next operation goes, and which place in the source it comes from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..mlir.attributes import Location, string
from ..mlir.nodes import Block, Operation, Region, Value
from ..mlir.types import Type
from ..variables import getenv_bool


class InsertionPoint(NamedTuple):
    block: Block | None = None
    before: Operation | None = None  # None is the end


class Cursor:
    def __init__(self, context: object) -> None:
        self._point = InsertionPoint()
        self._location = Location()
        self._has_locations = not getenv_bool("TRITON_DISABLE_LINE_INFO", False)

    def add(
        self, name: str, operands: Sequence[Value], types: Iterable[Type] = (), /, **attributes: str
    ) -> Operation:
        operation = Operation(name, operands, types, attributes, self._location)
        block, before = self._point
        if block:
            operation.block = block
            if before:
                block.operations.insert(block.operations.index(before), operation)
            else:
                block.operations.append(operation)
        return operation

    def compute(
        self, name: str, operands: Sequence[Value], type: Type, /, **attributes: str
    ) -> Value:
        return self.add(name, operands, (type,), **attributes).results[0]

    def get_insertion_point(self) -> InsertionPoint:
        return self._point

    def restore_insertion_point(self, point: InsertionPoint) -> None:
        self._point = point

    def get_insertion_block(self) -> Block | None:
        return self._point.block

    def set_insertion_point_to_start(self, block: Block) -> None:
        self._point = InsertionPoint(block, block.operations[0] if block.operations else None)

    def set_insertion_point_to_end(self, block: Block) -> None:
        self._point = InsertionPoint(block)

    def new_block(self) -> Block:
        return Block()

    def create_block(self) -> Block:
        assert self._point.block and self._point.block.parent
        return self.create_block_with_parent(self._point.block.parent, ())

    def create_block_with_parent(self, region: Region, types: Sequence[Type]) -> Block:
        block = region.add_block(types, self._location)
        self._point = InsertionPoint(block)
        return block

    def create_loc(self, file: str, line: int, column: int) -> Location:
        return Location(f"{string(file)}:{line}:{column}")

    def create_name_loc(self, name: str, inner: Location | None = None) -> Location:
        return Location(str(inner or Location()), name)

    def get_loc(self) -> Location:
        return self._location.copy()

    def set_loc(self, location: Location | str, line: int = 0, column: int = 0) -> None:
        if not self._has_locations:
            return
        if isinstance(location, str):
            location = self.create_loc(location, line, column)
        self._location = location

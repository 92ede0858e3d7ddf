"""Operations that make, rearrange or combine a block's elements."""

from collections.abc import Sequence

from ..mlir.attributes import boolean, int32, int32_array
from ..mlir.nodes import Operation, Region, Value
from ..mlir.types import I32, Type
from .cursor import Cursor


class Blocks(Cursor):
    def create_make_range(self, type: Type, start: int, end: int) -> Value:
        return self.compute("tt.make_range", (), type, start=int32(start), end=int32(end))

    def create_splat(self, type: Type, scalar: Value) -> Value:
        return self.compute("tt.splat", (scalar,), type)

    def create_unsplat(self, block: Value) -> Value:
        return self.compute("tt.unsplat", (block,), block.type.shaped(()))

    def create_broadcast(self, block: Value, shape: Sequence[int]) -> Value:
        return self.compute("tt.broadcast", (block,), block.type.shaped(shape))

    def create_expand_dims(self, block: Value, axis: int) -> Value:
        shape = (*block.type.shape[:axis], 1, *block.type.shape[axis:])
        return self.compute("tt.expand_dims", (block,), block.type.shaped(shape), axis=int32(axis))

    def create_reshape(self, block: Value, shape: Sequence[int], may_reorder: bool) -> Value:
        freedom = {"allow_reorder": "unit"} if may_reorder else {}
        return self.compute("tt.reshape", (block,), block.type.shaped(shape), **freedom)

    def create_trans(self, block: Value, order: Sequence[int]) -> Value:
        type = block.type.shaped(block.type.shape[axis] for axis in order)
        return self.compute("tt.trans", (block,), type, order=int32_array(order))

    def create_cat(self, first: Value, second: Value) -> Value:
        type = first.type.shaped([first.type.shape[0] + second.type.shape[0]])
        return self.compute("tt.cat", (first, second), type)

    def create_join(self, even: Value, odd: Value) -> Value:
        return self.compute("tt.join", (even, odd), even.type.shaped((*even.type.shape, 2)))

    def create_split(self, block: Value) -> list[Value]:
        return self.add(
            "tt.split", (block,), [block.type.shaped(block.type.shape[:-1])] * 2
        ).results

    def create_gather(self, block: Value, indices: Value, axis: int) -> Value:
        type = block.type.shaped(indices.type.shape)
        return self.compute("tt.gather", (block, indices), type, axis=int32(axis))

    def create_histogram(self, block: Value, bins: int, mask: Value | None) -> Value:
        return self.compute("tt.histogram", (block, mask) if mask else (block,), I32.shaped([bins]))

    def create_reduce(self, blocks: list[Value], axis: int) -> Operation:
        shape = [extent for other, extent in enumerate(blocks[0].type.shape) if other != axis]
        types = [block.type.shaped(shape) for block in blocks]
        return _with_region(self.add("tt.reduce", blocks, types, axis=int32(axis)))

    def create_scan(self, blocks: list[Value], axis: int, reverse: bool) -> Operation:
        types = [block.type for block in blocks]
        scan = self.add("tt.scan", blocks, types, axis=int32(axis), reverse=boolean(reverse))
        return _with_region(scan)

    def create_map_elementwise(
        self, blocks: list[Value], types: list[Type], pack: int
    ) -> Operation:
        return _with_region(self.add("tt.map_elementwise", blocks, types, pack=int32(pack)))

    def create_reduce_ret(self, *values: Value) -> None:
        self.add("tt.reduce.return", values)

    def create_scan_ret(self, *values: Value) -> None:
        self.add("tt.scan.return", values)

    def create_map_elementwise_ret(self, values: list[Value]) -> None:
        self.add("tt.map_elementwise.return", values)


def _with_region(operation: Operation) -> Operation:
    operation.regions = [Region()]
    return operation

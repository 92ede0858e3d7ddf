"""Loads, stores and atomics, through pointers or through descriptors."""

from collections.abc import Sequence
from enum import Enum

from ..mlir.attributes import Attributes, boolean, int32, int32_array, word
from ..mlir.nodes import Value
from ..mlir.types import BOOL, Type
from .cursor import Cursor

_PAD_ZERO, _PAD_NAN = 1, 2


def _ordering(order: Enum, scope: Enum) -> Attributes:
    return {"sem": word(order), "scope": word(scope)}


class Pointers(Cursor):
    def get_cache_policy(self, modifier: str, eviction: str) -> None:
        """These hints mean nothing on a CPU."""

    def create_load(self, pointers: Value, policy: None, is_volatile: bool) -> Value:
        return self.create_masked_load(pointers, None, None, policy, is_volatile)

    def create_masked_load(
        self, pointers: Value, mask: Value | None, other: Value | None, policy: None, volatile: bool
    ) -> Value:
        operands = (pointers, mask, other)
        return self.compute(
            "tt.load",
            [operand for operand in operands if operand],
            pointers.type.accessed(),
            operandSegmentSizes=int32_array(map(bool, operands)),
            isVolatile=boolean(volatile),
        )

    def create_store(self, pointers: Value, value: Value, policy: None) -> None:
        self.add("tt.store", (pointers, value))

    def create_masked_store(self, pointers: Value, value: Value, mask: Value, policy: None) -> None:
        self.add("tt.store", (pointers, value, mask))

    def create_atomic_load(self, pointers: Value, mask: Value, *ordering: Enum) -> Value:
        type = pointers.type.accessed()
        return self.compute("tt.atomic_load", (pointers, mask), type, **_ordering(*ordering))

    def create_atomic_store(
        self, pointers: Value, value: Value, mask: Value, *ordering: Enum
    ) -> None:
        self.add("tt.atomic_store", (pointers, value, mask), **_ordering(*ordering))

    def create_atomic_rmw(
        self, kind: Enum, pointers: Value, value: Value, mask: Value, *ordering: Enum
    ) -> Value:
        operands, type = (pointers, value, mask), pointers.type.accessed()
        return self.compute(
            "tt.atomic_rmw", operands, type, kind=word(kind), **_ordering(*ordering)
        )

    def create_atomic_cas(
        self, pointers: Value, expected: Value, value: Value, *ordering: Enum
    ) -> Value:
        operands, type = (pointers, expected, value), pointers.type.accessed()
        return self.compute("tt.atomic_cas", operands, type, **_ordering(*ordering))

    def create_atomic_poll(
        self, pointers: Value, expected: Value, timeout: Value, *ordering: Enum
    ) -> Value:
        operands = (pointers, expected) if timeout.is_absent else (pointers, expected, timeout)
        type = BOOL.shaped(pointers.type.shape)
        return self.compute("tt.atomic_poll", operands, type, **_ordering(*ordering))


class Descriptors(Cursor):
    def create_tensor_descriptor_type(self, block: Type, is_signed: bool) -> Type:
        """Its elements keep their sign, which a reduction to the least or the greatest needs."""
        sign = ("s" if is_signed else "u") if block.element.startswith("i") else ""
        return Type(f"!tt.tensordesc<{block.dimensions}{sign}{block.element}>", (), block)

    def create_make_tensor_descriptor(
        self,
        base: Value,
        shape: list[Value],
        strides: list[Value],
        block_shape: Sequence[int],
        is_signed: bool,
        padding: Enum,
    ) -> Value:
        type = self.create_tensor_descriptor_type(
            base.type.accessed().shaped(block_shape), is_signed
        )
        filler = int32(_PAD_NAN if padding.name == "PAD_NAN" else _PAD_ZERO)
        return self.compute(
            "tt.make_tensor_descriptor", (base, *shape, *strides), type, padding=filler
        )

    def create_descriptor_load(self, descriptor: Value, at: list[Value], policy: None) -> Value:
        return self.compute("tt.descriptor_load", (descriptor, *at), descriptor.type.accessed())

    def create_descriptor_store(self, descriptor: Value, block: Value, at: list[Value]) -> None:
        self.add("tt.descriptor_store", (descriptor, block, *at))

    def create_descriptor_reduce(
        self, kind: Enum, descriptor: Value, block: Value, at: list[Value]
    ) -> None:
        self.add("tt.descriptor_reduce", (descriptor, block, *at), kind=word(kind))

    def create_descriptor_gather(
        self, descriptor: Value, rows: Value, column: Value, type: Type
    ) -> Value:
        return self.compute("tt.descriptor_gather", (descriptor, rows, column), type)

    def create_descriptor_scatter(
        self, descriptor: Value, block: Value, rows: Value, column: Value
    ) -> None:
        self.add("tt.descriptor_scatter", (descriptor, rows, column, block))

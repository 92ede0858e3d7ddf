"""The types of values."""

from collections.abc import Iterable
from typing import NamedTuple, Optional


class Type(NamedTuple):
    """A scalar, or with a shape, a block of them."""

    element: str
    shape: tuple[int, ...] = ()
    target: Optional["Type"] = None
    """What a pointer points to, or the block that a descriptor loads."""

    def __str__(self) -> str:
        return f"tensor<{self.dimensions}{self.element}>" if self.shape else self.element

    @property
    def dimensions(self) -> str:
        return "".join([f"{extent}x" for extent in self.shape])

    def shaped(self, shape: Iterable[int]) -> "Type":
        return Type(self.element, tuple(map(int, shape)), self.target)

    def accessed(self) -> "Type":
        """The type of what is loaded through this one."""
        assert self.target
        return self.target.shaped(self.shape) if self.shape else self.target


class Signature(NamedTuple):
    inputs: list[Type]
    results: list[Type]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.inputs))}) -> ({', '.join(map(str, self.results))})"


BOOL, I32 = Type("i1"), Type("i32")

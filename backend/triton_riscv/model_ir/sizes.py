"""A size is a whole number, or a SymPy expression in the sizes that differ between calls."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import sympy

Size: TypeAlias = int | sympy.Expr
Condition: TypeAlias = bool | sympy.logic.boolalg.Boolean
"""A relation between sizes."""


def symbols_of(size: Size | float | Condition) -> set[sympy.Symbol]:
    return set(getattr(size, "free_symbols", ()))


def is_fixed(size: Size | float | Condition) -> bool:
    return not symbols_of(size)


def substitute(size: Size, values: Mapping[sympy.Symbol, Size]) -> Size:
    replaced: Size = size.xreplace(values) if isinstance(size, sympy.Basic) else size
    return replaced


def evaluate(size: Size, values: Mapping[sympy.Symbol, int]) -> int:
    return int(substitute(size, {symbol: sympy.Integer(n) for symbol, n in values.items()}))


def extent(shape: Sequence[Size], strides: Sequence[Size]) -> Size:
    """How many elements lie from a tensor's first to its last."""
    if 0 in shape:
        return 0
    count = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return count if isinstance(count, int) else count.expand()


def is_float(size: sympy.Basic | float) -> bool:
    """An integer's formula may hold fractions, as n * (n + 1) / 2 does."""
    if not isinstance(size, sympy.Basic):
        return isinstance(size, float)
    if type(size).__name__ in ("Add", "Mul", "Pow", "Min", "Max"):
        return any(map(is_float, size.args))
    return isinstance(size, sympy.Expr) and not size.is_integer and not size.is_Rational

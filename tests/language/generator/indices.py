"""Integer expressions of any type, worked out as they are written, with Triton's promotions."""

import operator
from dataclasses import dataclass
from functools import partialmethod

import numpy as np

from language.generator.elements import cast

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "<<": operator.lshift}
_DIVISIONS = {"%": np.fmod, "//": lambda x, y: (x - np.fmod(x, y)) // y}
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
}


@dataclass(frozen=True)
class Index:
    text: str
    values: np.ndarray
    is_literal: bool = False  # it takes the type of the other operand
    overflowed: np.ndarray = np.False_
    """The lanes that passed the end of a signed 32-bit integer. Only masked addresses may."""

    @property
    def dtype(self):
        return self.values.dtype

    def to(self, dtype):
        if self.dtype == dtype and not self.is_literal:
            return self
        return self._converted(dtype, f"tl.cast({self.text}, tl.{dtype})")

    def as_offset(self):
        """What adding this to a pointer makes of it."""
        return self._converted("int64", self.text)

    def apply(self, symbol, other):
        left, right = self._ready_for(other), other._ready_for(self)
        if left.is_literal == right.is_literal:
            dtype = max(left.dtype, right.dtype, key=lambda t: (t.itemsize, t.kind == "u"))
        else:
            dtype = (right if left.is_literal else left).dtype
        left, right = left._converted(dtype, left.text), right._converted(dtype, right.text)
        function = (_ARITHMETIC | _DIVISIONS | _TESTS)[symbol]
        with np.errstate(over="ignore"):
            values = np.asarray(function(left.values, right.values))
        overflowed = left.overflowed | right.overflowed
        if dtype.itemsize == 4 and symbol in _ARITHMETIC:
            overflowed = overflowed | (
                function(*map(_signed, (left, right))) != cast(values, "int32")
            )
        return Index(f"({left.text} {symbol} {right.text})", values, False, overflowed)

    __add__ = partialmethod(apply, "+")
    __sub__ = partialmethod(apply, "-")
    __mul__ = partialmethod(apply, "*")
    __and__ = partialmethod(apply, "&")

    def _ready_for(self, other):
        """Triton refuses a literal that the other operand's type cannot hold."""
        if not self.is_literal:
            return self
        fits = not other.is_literal and int(cast(self.values, other.dtype)) == self.values
        return self if fits else self.to(self.dtype)

    def _converted(self, dtype, text):
        values, overflowed = cast(self.values, dtype), self.overflowed
        if values.itemsize < 4 or (self.dtype == "uint32" and values.itemsize == 8):
            overflowed = np.False_  # these wrap, whatever they are used for
        elif values.itemsize == 4 and self.dtype.itemsize == 8:
            overflowed = overflowed | (cast(values, "int32") != cast(self.values, "int64"))
        return Index(text, values, False, overflowed)


def _signed(index):
    return cast(cast(index.values, "int32"), "int64")


def literal(value):
    return Index(str(value), cast(value, "int32"), True)


def number(p, value):
    text = p.number(value)
    # Triton makes a constant of an argument that is 1.
    is_literal = value == 1 or not text.isidentifier()
    return Index(text, cast(value, "int32" if -(2**31) <= value < 2**31 else "int64"), is_literal)


def ramp(shape, axis):
    """Each element's position along one axis, before broadcasting."""
    place = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
    narrow = [extent if other == axis else 1 for other, extent in enumerate(shape)]
    text = f"tl.arange(0, {shape[axis]})" + (f"[{place}]" if len(shape) > 1 else "")
    return Index(text, np.arange(shape[axis], dtype=np.int32).reshape(narrow))


def choose(condition, x, y):
    """x and y have one type."""
    values = np.where(condition.values, x.values, y.values)
    overflowed = np.where(condition.values, x.overflowed, y.overflowed)
    return Index(f"tl.where({condition.text}, {x.text}, {y.text})", values, False, overflowed)

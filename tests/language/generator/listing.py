"""The text of a random kernel and of its twin in NumPy, written side by side."""

import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

_IMPORTS = """\
import numpy as np, triton, triton.language as tl
from language.generator.combiners import *
from language.generator.twins import *
"""


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple
    pointer: bool = False
    distinct: bool = False  # no two of these pointers are equal, so a store has one outcome

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Tensor:
    dtype: str
    region: int  # each program keeps to so many elements of its own, so that programs do not race
    fill: Callable


class Listing:
    def __init__(self, seed):
        self.random = Random(seed)
        self.seed = seed
        self.programs = self.pick((1, 1, 1, 2, 3))
        self.kernel, self.reference = [], []
        self.depth = self.names = 0
        self.tensors = {}  # name: Tensor
        self.pointers = {}  # argument: (tensor's name, offset into the first program's region)
        self.known = []  # arrays that the kernel computes and the twin is given
        self.values, self.unused = [], []
        self._numbers = {}  # argument: value
        self.pid = self.use(self.define("int32", (), "tl.program_id(0)", "program"))

    def pick(self, options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def fresh_name(self):
        self.names += 1
        return f"v{self.names}"

    def line(self, kernel, reference=None):
        self.kernel.append("    " * (self.depth + 1) + kernel)
        self.reference.append("    " * (self.depth + 1) + (reference or kernel))

    @contextmanager
    def block(self, kernel, reference=None):
        """An indented block. What is defined in it is gone after it."""
        self.line(kernel, reference)
        outer = list(self.values)
        self.depth += 1
        yield
        self.depth -= 1
        self.values = outer

    def let(self, kernel, reference=None):
        """A variable that later statements do not see."""
        name = self.fresh_name()
        self.line(f"{name} = {kernel}", f"{name} = {reference or kernel}")
        return name

    def define(self, dtype, shape, kernel, reference=None, **kind):
        """A value that later statements may use."""
        if not kind.get("pointer"):
            kernel, reference = (
                f"({kernel}).to(tl.{dtype})",
                f"cast({reference or kernel}, {dtype!r})",
            )
        value = Value(self.let(kernel, reference), dtype, tuple(shape), **kind)
        self.values.append(value)
        self.unused.append(value)
        return value

    def use(self, value):
        if value in self.unused:
            self.unused.remove(value)
        return value

    def number(self, value):
        """The text of an integer that the compiler may or may not know."""
        if self.chance(0.5):
            return f"({value})"
        name = f"n{len(self._numbers)}"
        self._numbers[name] = value
        return name

    def given(self, array):
        """The twin's text for an array."""
        self.known.append(array)
        return f"known[{len(self.known) - 1}]"

    def tensor(self, dtype, region, fill, offset=0):
        """A new tensor with one pointer argument, which has its name."""
        name = f"t{len(self.tensors)}"
        self.tensors[name] = Tensor(dtype, region, fill)
        self.pointers[name] = name, offset
        return name

    def own(self, pointer):
        """The text of a pointer argument, moved to this program's region."""
        if self.programs == 1:
            return pointer
        return f"{pointer} + {self.pid} * {self.tensors[self.pointers[pointer][0]].region}"

    def scalars(self):
        """The integer arguments. A draft that was thrown away leaves none."""
        named = set(re.findall(r"\bn\d+\b", "\n".join(self.kernel)))
        return {name: value for name, value in self._numbers.items() if name in named}

    def source(self):
        arguments = ", ".join([*self.pointers, *self.scalars()])
        return "\n".join(
            [
                _IMPORTS,
                f"@triton.jit\ndef kernel({arguments}):",
                *self.kernel,
                f"\ndef reference(memory, leeway, known, program, {arguments}):",
                *self.reference,
                "",
            ]
        )

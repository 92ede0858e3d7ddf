"""A random kernel under construction, written side by side in Triton and in NumPy.

Every step is exact, so results compare without a tolerance: whatever is summed is a small
integer. There is one storage for each element type, and in NumPy a pointer is an index into it.
"""

import math
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
TYPES = ("int1", *INTEGERS, *FLOATS)
EXTENTS = (1, 2, 4, 4, 8, 8, 16, 16, 32, 64, 128, 256)
MAX_ELEMENTS = 1024
REACH = 8 * MAX_ELEMENTS  # no access is further than this from a pointer argument
REGION = 6 * REACH  # each program keeps to its own, so that programs do not race


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple
    pointer: bool = False
    distinct: bool = False  # no two of these pointers are equal, so a store has one outcome

    def __str__(self):
        return self.name


class Program:
    def __init__(self, seed):
        self.random = Random(seed)
        self.seed = seed
        self.programs = self.pick((1, 1, 2, 3))
        self.types = [self.pick(("int32", "float32")), *self.random.sample(TYPES, 2)]
        self.kernel, self.reference = [], []
        self.depth = self.names = 0
        self.scalars = {}  # argument: value
        self.pointers = {}  # argument: (type, offset into the first program's region)
        self.outputs = {}  # argument: the value stored there
        self.values, self.unused = [], []
        self.pid = self.define("int32", (), "tl.program_id(0)", "program")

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

    def define(self, dtype, shape, kernel, reference=None, **kind):
        value = Value(self.fresh_name(), dtype, tuple(shape), **kind)
        if value.pointer:
            self.line(f"{value} = {kernel}", f"{value} = {reference or kernel}")
        else:
            self.line(
                f"{value} = ({kernel}).to(tl.{dtype})",
                f"{value} = cast({reference or kernel}, {dtype!r})",
            )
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
        name = f"n{len(self.scalars)}"
        self.scalars[name] = value
        return name

    def shape(self, rank=None):
        rank = self.pick((0, 1, 1, 1, 2, 2, 2, 2, 3)) if rank is None else rank
        while True:
            shape = tuple(self.pick(EXTENTS) for _ in range(rank))
            if math.prod(shape) <= MAX_ELEMENTS:
                return shape

    def existing(self, accepts):
        """Some value in scope, most often a recent one; or None."""
        options = [value for value in self.values if accepts(value)]
        if not options or self.chance(0.1):
            return None
        return self.use(self.pick(options[-2:] if self.chance(0.6) else options))

    def some(self, types=TYPES, ranks=(0, 1, 2, 3)):
        """A value of any shape with one of these types and ranks."""
        found = self.existing(lambda v: not v.pointer and len(v.shape) in ranks and v != self.pid)
        found = found or self.load(self.pick(self.types), self.shape(self.pick(ranks)))
        return found if found.dtype in types else self.cast(found, self.pick(types))

    def value(self, dtype, shape):
        """A value of just this type and shape."""
        found = self.existing(lambda v: not v.pointer and _broadcasts(v.shape, shape))
        if not found or (not found.shape and self.chance(0.7)):
            found = self.load(dtype if dtype in self.types else self.pick(self.types), shape)
        return self.broadcast(self.cast(found, dtype), shape)

    def broadcast(self, x, shape):
        if self.use(x).shape == shape:
            return x
        kernel = f"tl.broadcast({x}, tl.zeros({shape}, tl.int32))[0]"
        return self.use(self.define(x.dtype, shape, kernel, f"np.broadcast_to({x}, {shape})"))

    def cast(self, x, dtype):
        if self.use(x).dtype == dtype:
            return x
        kernel = reference = x.name
        if x.dtype in FLOATS and dtype in INTEGERS:  # out of range, the result is undefined
            inside = f"({x} >= {0 if dtype[0] == 'u' else -100}) & ({x} <= 100)"
            kernel, reference = f"tl.where({inside}, {x}, 1)", f"np.where({inside}, {x}, 1)"
        elif dtype == "bfloat16" and x.dtype in INTEGERS:  # NumPy would round twice
            kernel, reference = f"{x}.to(tl.int16)", f"cast({x}, 'int16')"
        elif dtype == "bfloat16":
            kernel = f"{x}.to(tl.float32)"
        return self.use(self.define(dtype, x.shape, kernel, reference))

    def small(self, dtype, shape):
        """Integers from -3 to 4, whose sums are exact in any order."""
        x = self.value("int32", shape)
        return self.cast(self.define("int32", shape, f"({x} & 7) - 3"), dtype)

    def along(self, shape, axis):
        """Each element's position along one axis, before broadcasting."""
        index = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
        narrow = [extent if other == axis else 1 for other, extent in enumerate(shape)]
        dtype = self.pick(("int32", "int32", "int32", "int64"))
        ramp = f"arange(0, {shape[axis]})[{index}]"
        return self.use(self.define(dtype, narrow, f"tl.{ramp}", f"np.{ramp}"))

    def base(self, dtype):
        """A pointer argument. Those of one type are equal, overlap or lie apart."""
        options = [name for name, (held, _) in self.pointers.items() if held == dtype]
        if not options or (len(options) < 3 and self.chance(0.5)):
            options = [f"p{len(self.pointers)}"]
            offset = self.pick((0, 0, 1, 3, 16, 2 * REACH, 2 * REACH, 4 * REACH))
            self.pointers[options[0]] = dtype, REACH + offset
        return f"{self.pick(options)} + {self.pid} * {REGION}"

    def strided(self, shape):
        """Terms of an address that give each element a place of its own."""
        axes = list(reversed(range(len(shape))))
        if self.chance(0.3):
            self.random.shuffle(axes)
        terms, stride = [], self.pick((1, 1, 1, 1, 2))
        for axis in axes:
            index, extent = self.along(shape, axis).name, shape[axis]
            if self.chance(0.15):
                extent += self.pick((0, 1))
                index = f"({index} + {self.number(self.pick((0, 1, 5)))}) % {self.number(extent)}"
            terms.append(f"{index} * {self.number(stride * self.pick((1, 1, 1, 1, 1, -1)))}")
            stride = stride * extent + self.pick((0, 0, 1))
        return terms

    def address(self, dtype, shape, distinct=False):
        found = self.existing(
            lambda v: v.pointer and (v.dtype, v.shape) == (dtype, shape) and v.distinct >= distinct
        )
        if found and self.chance(0.6):
            return found
        if distinct or not shape or self.chance(0.7):
            terms, distinct = self.strided(shape), True
        elif self.chance(0.5):
            terms = [f"({self.value('int32', shape)} & {self.pick((3, 255))})"]
        else:
            terms = [
                f"{self.along(shape, axis)} {self.pick(('%', '//', '*'))} "
                + self.number(self.pick((1, 2, 3, 5)))
                for axis in range(len(shape))
            ]
        if self.chance(0.3):
            terms.append(f"({self.value('int32', ())} & 7)")
        self.random.shuffle(terms)
        offset = f"({' + '.join(terms)})" if self.chance(0.5) else " + ".join(terms)
        text = f"{self.base(dtype)} + {offset if terms else 0}"
        return self.use(self.define(dtype, shape, text, pointer=True, distinct=distinct))

    def mask(self, shape):
        """The text of a mask, or None."""
        if self.chance(0.3):
            return None
        terms = [
            f"({self.along(shape, axis)} {self.pick(('<', '<', '<', '<', '<=', '>=', '!='))} "
            f"{self.number(self.pick((extent, extent - 1, self.random.randint(-1, extent + 1))))})"
            for axis, extent in enumerate(shape)
            if self.chance(0.7)
        ]
        known = [v for v in self.values if not v.pointer and _broadcasts(v.shape, shape)]
        if not terms or self.chance(0.25):
            terms.append(self.cast(self.pick(known), "int1").name)
        return self.pick((" & ", " & ", " & ", " | ")).join(terms)

    def load(self, dtype, shape):
        address, mask = self.address(dtype, shape), self.mask(shape)
        other = self.pick((0, 1)) if mask else None
        if mask and self.chance(0.15):
            other = self.value(dtype, shape)
        operands = f"{address}, {mask}, {other}"
        reference = f"memory.load({dtype!r}, {operands})"
        return self.use(self.define(dtype, shape, f"tl.load({operands})", reference))

    def finish(self):
        """Stores what nothing has used, so that no statement is dead."""
        for x in [v for v in self.unused if v in self.values and v != self.pid]:
            if x.pointer:
                x = self.define(x.dtype, x.shape, f"tl.load({x})", f"memory.load({x.dtype!r}, {x})")
            name, size = f"out{len(self.outputs)}", math.prod(x.shape)
            self.outputs[name] = x
            offsets = [
                f"tl.arange(0, {extent})[{', '.join(['None'] * axis + [':'])}"
                f"{', None' * (len(x.shape) - axis - 1)}] * {math.prod(x.shape[axis + 1 :])}"
                for axis, extent in enumerate(x.shape)
            ]
            address = " + ".join([name, f"{self.pid} * {size}", *offsets])
            self.line(f"tl.store({address}, {x})", f"{name}[program] = {x}")
        self.unused.clear()

    def source(self):
        arguments = ", ".join([*self.pointers, *self.outputs, *self.scalars])
        return "\n".join(
            [
                "import numpy as np, triton, triton.language as tl",
                "from language.generator.helpers import *",
                f"\n@triton.jit\ndef kernel({arguments}):",
                *self.kernel,
                f"\ndef reference(memory, program, {arguments}):",
                *self.reference,
                "",
            ]
        )


def _broadcasts(shape, to):
    return len(shape) <= len(to) and all(n in (1, m) for n, m in zip(shape[::-1], to[::-1]))

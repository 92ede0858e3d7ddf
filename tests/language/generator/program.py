"""A random kernel under construction: it finds or makes the values that a statement needs.

Every step is exact, so results compare without a tolerance: whatever is summed in an open order is
a small integer, an infinity or NaN.
"""

import math

from language.generator import addresses, elements, indices, layouts
from language.generator.elements import FLOATS, INTEGERS, TYPES
from language.generator.listing import Listing

BLOCKS = (1, 1, 2, 2, 3)  # ranks
EXTENTS = (1, 2, 4, 4, 8, 8, 16, 16, 32, 32, 64, 128, 256, 1024)
MAX_ELEMENTS = 1024

_FLOAT_FILLERS = ("0", "0", "1", "-0.0", "float('inf')", "float('-inf')", "float('nan')")


class Program(Listing):
    def __init__(self, seed, write_statement):
        super().__init__(seed)
        self.types = [self.pick(("int32", "float32")), *self.random.sample(TYPES, 2)]
        self.write_statement = lambda: write_statement(self)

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

    def broadcastable(self, shape):
        return [v for v in self.values if not v.pointer and _broadcasts(v.shape, shape)]

    def some(self, types=TYPES, ranks=(0, 1, 2, 3)):
        """A value of any shape with one of these types and ranks."""
        found = self.existing(lambda v: not v.pointer and len(v.shape) in ranks and v != self.pid)
        found = found or self.load(self.pick(self.types), self.shape(self.pick(ranks)))
        return found if found.dtype in types else self.cast(found, self.pick(types))

    def value(self, dtype, shape):
        """A value of just this type and shape."""
        found = self.existing(self.broadcastable(shape).__contains__)
        if not found or (not found.shape and self.chance(0.7)):
            found = self.load(dtype if dtype in self.types else self.pick(self.types), shape)
        return self.broadcast(self.cast(found, dtype), shape)

    def broadcast(self, x, shape):
        if self.use(x).shape == shape:
            return x
        kernel = f"tl.broadcast({x}, tl.full({shape}, 0, tl.int32))[0]"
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
        """Computed integers from -3 to 4, whose sums are exact in any order."""
        x = self.value("int32", shape)
        return self.cast(self.define("int32", shape, f"({x} & 7) - 3"), dtype)

    def load(self, dtype, shape):
        access = addresses.any_access(self, dtype, shape)
        computed = access.mask and self.chance(0.1)
        return self.read(access, shape, self.value(dtype, shape) if computed else None)

    def load_of(self, fill, dtype, shape):
        """Data of one kind, straight from memory."""
        layout = layouts.anywhere(self, shape, distinct=False, wild=self.chance(0.1))
        return self.read(addresses.fitted(self, dtype, layout, fill), shape)

    def read(self, access, shape, other=None):
        dtype, operands = self.tensors[access.tensor].dtype, str(access.address)
        if access.mask:
            other = other or self.pick(_FLOAT_FILLERS if dtype in FLOATS else "01")
            operands += f", {access.mask}, {other}"
        reference = f"memory.load({access.tensor!r}, {operands})"
        return self.use(self.define(dtype, shape, f"tl.load({operands})", reference))

    def write(self, access, x):
        operands = f"{access.address}, {self.use(x)}, {access.mask}"
        self.line(f"tl.store({operands})", f"memory.store({access.tensor!r}, {operands})")

    def output(self, x, tensor=None):
        """Stores all of a value in a tensor of its own."""
        self.output_part(x, x.shape, tensor)

    def output_part(self, x, counts, tensor=None):
        """The same for the first so many elements along each axis."""
        tensor = tensor or self.tensor(x.dtype, math.prod(x.shape), elements.sentinels)
        address, tests = self.own(tensor), []
        for axis, count in enumerate(counts):
            index, stride = indices.ramp(x.shape, axis).text, math.prod(x.shape[axis + 1 :])
            address += f" + {index}" + f" * {stride}" * (stride > 1)
            if count < x.shape[axis]:
                tests.append(f"({index} < {self.number(count)})")
        kernel = f"tl.store({address}, {self.use(x)}, {' & '.join(tests) or None})"
        part = "".join(f":{count}, " for count in counts) + "..."
        self.line(kernel, f"memory.part({tensor!r}, program, {x.shape})[{part}] = {x}[{part}]")

    def finish(self):
        """Stores what nothing has used, so that no statement is dead."""
        for x in [v for v in self.unused if v in self.values]:
            block = self.read(addresses.Access(x.dtype, x, None), x.shape) if x.pointer else x
            is_cut = self.chance(0.3)  # what is not stored need not be computed
            counts = [self.pick((n, self.random.randint(0, n))) if is_cut else n for n in x.shape]
            self.output_part(block, counts)
        self.unused.clear()


def _broadcasts(shape, to):
    return len(shape) <= len(to) and all(n in (1, m) for n, m in zip(shape[::-1], to[::-1]))

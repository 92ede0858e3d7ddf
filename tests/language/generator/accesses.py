"""Statements that load and store."""

from functools import partial

from language.generator import addresses, elements, layouts
from language.generator.addresses import Access, any_access, shared_address
from language.generator.arithmetic import combine
from language.generator.indices import literal, number, ramp
from language.generator.program import BLOCKS

# So many rows that a pitch of modest size overflows 32 bits.
_TALL = ((16384,), (32768,), (16384, 2), (2, 16384))
# More elements than a narrow index can count, though it can count those of a row.
_LARGE = ((32, 16), (8, 64), (128, 4), (4, 8, 16), (4, 256), (1024, 128))
_ROWS = ((1, 64), (1, 256), (4, 16), (8, 64), (32, 2))
_RUNS = (3, 16, 24, 32, 49, 64)


def load(p):
    p.unused.append(p.load(p.pick(p.types), p.shape()))


def store(p):
    x = p.some(p.types)
    p.write(any_access(p, x.dtype, x.shape, distinct=True), x)


def update_in_place(p):
    """Loads, computes and stores with one mask, often through pointers that overlap."""
    dtype, shape = p.pick(p.types), p.shape(p.pick(BLOCKS))
    layout, mask = addresses.shared_layout(p, shape, distinct=True), addresses.any_mask(p, shape)
    source, target = (
        Access(dtype, addresses.shared_pointers(p, dtype, layout, distinct=True), mask)
        for _ in range(2)
    )
    x = p.read(source, shape)
    if p.chance(0.3):
        p.unused.append(x)
    p.write(target, combine(p, x, p.value(dtype, shape)))


def _copy(p, shape, make_layout):
    """From one fitted tensor to another, often with the same offsets and mask."""
    dtype, layout = p.pick(p.types), make_layout()
    x = p.read(addresses.fitted(p, dtype, layout), shape)
    p.values.remove(x)  # it may be too large for other statements
    p.write(addresses.fitted(p, dtype, make_layout() if p.chance(0.4) else layout), x)


def copy(p):
    shape = p.shape(p.pick(BLOCKS))
    _copy(p, shape, lambda: layouts.anywhere(p, shape, distinct=True, wild=False))


def copy_packed(p):
    shape = p.pick(_LARGE)
    _copy(p, shape, lambda: layouts.packed(p, shape))


def copy_with_wild_lanes(p):
    shape = p.pick(_TALL) if p.chance(0.15) else p.shape(p.pick(BLOCKS))
    _copy(p, shape, lambda: layouts.anywhere(p, shape, distinct=True, wild=True))


def atomic(p):
    x = p.some(("int32", "int64", "uint32"))
    name, function = p.pick((("add", "add"), ("max", "maximum"), ("xor", "bitwise_xor")))
    access = any_access(p, x.dtype, x.shape)
    operands = f"{access.address}, {x}, {access.mask}"
    reference = f"memory.update(np.{function}, {access.tensor!r}, {operands})"
    p.line(f"tl.atomic_{name}({operands})", reference)


def update_rows(p):
    """Atomics on whole rows of a table, which data choose and so may repeat."""
    dtype, shape = p.pick(("float32", "float32", "float16", "float64", "int32")), p.pick(_ROWS)
    table, x = p.tensor(dtype, 4 * shape[1], elements.small), p.small(dtype, shape)
    column = addresses.variable(p, ramp(shape, 1))
    row = f"({p.value('int32', (shape[0], 1))} & 3)"
    mask = p.pick((None, f"{column} < {p.number(p.random.randint(0, shape[1]))}"))
    operands = f"{p.own(table)} + {row} * {shape[1]} + {column}, {x}, {mask}"
    if shape[0] == 1 and not mask:
        old = f"memory.load({table!r}, {p.own(table)} + {row} * {shape[1]} + {column})"
        p.define(dtype, shape, f"tl.atomic_add({operands})", old)
        p.line("pass", f"memory.update(np.add, {table!r}, {operands})")
    else:
        p.line(f"tl.atomic_add({operands})", f"memory.update(np.add, {table!r}, {operands})")


def update_by_flat_index(p):
    """The same as Inductor writes it, so that only the addresses show the rows."""
    shape, width = (p.pick((64, 256)),), p.pick((1, 2, 24, 100))
    table, x = p.tensor("float32", 4 * width, elements.small), p.small("float32", shape)
    i = addresses.variable(p, ramp(shape, 0) + number(p, p.pick((0, 23))))
    picks = p.tensor("int64", 300, elements.anything)
    row = p.read(Access(picks, p.let(f"{p.own(picks)} + {i} // {width}"), None), shape)
    mask = p.pick((None, f"{i} < {p.number(p.random.randint(0, shape[0]))}"))
    operands = f"{p.own(table)} + ({row} & 3) * {width} + {i} % {width}, {x}, {mask}"
    p.line(f"tl.atomic_add({operands})", f"memory.update(np.add, {table!r}, {operands})")


def load_by_flat_index(p):
    """As Inductor does: one counter, taken apart with // and %."""
    shape = (p.pick((64, 256, 1024)),)
    while True:
        i = ramp(shape, 0) + number(p, p.pick((0, 0, 7, 1024, 5000, -40)))
        inner, middle = (p.pick((literal, partial(number, p)))(p.pick(_RUNS)) for _ in range(2))
        run = i.apply("//", inner)
        parts = (i.apply("%", inner), run.apply("%", middle), i.apply("//", inner * middle))
        strides = (p.pick((1, 1, 1, 0, 2)), p.pick((0, 1, 64, 100)), p.pick((0, 1, 700)))
        terms = [part * literal(stride) for part, stride in zip(parts, strides)]
        mask = i.apply("<", number(p, int(i.values[-1]) + p.pick((1, 1, 0, -30))))
        if p.chance(0.4):
            mask &= parts[1].apply(p.pick((">=", "<")), number(p, 2))
        layout = layouts.Layout(shape, terms, mask if p.chance(0.8) else None)
        if layout.is_legal(distinct=False):
            p.unused.append(p.read(addresses.fitted(p, p.pick(p.types), layout), shape))
            return


def choose_pointers(p):
    dtype, shape = p.pick(p.types), p.shape()
    choices = ", ".join(shared_address(p, dtype, shape).name for _ in range(2))
    operands = f"{p.value('int1', shape)}, {choices}"
    p.define(dtype, shape, f"tl.where({operands})", f"np.where({operands})", pointer=True)


STATEMENTS = (
    *(load, store, update_in_place) * 3,
    *(copy, copy_packed) * 3,
    *(copy_with_wild_lanes,) * 4,
    *(atomic, update_rows, update_by_flat_index, choose_pointers),
    *(load_by_flat_index,) * 2,
)

"""Statements that load and store."""

from language.generator import addresses, layouts
from language.generator.addresses import Access, any_access, shared_address
from language.generator.arithmetic import combine
from language.generator.program import BLOCKS

# So many rows that a pitch of modest size overflows 32 bits.
_TALL = ((16384,), (32768,), (16384, 2), (2, 16384))
# More elements than a narrow index can count, though it can count those of a row.
_LARGE = ((32, 16), (8, 64), (128, 4), (4, 8, 16), (4, 256), (1024, 128))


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


def choose_pointers(p):
    dtype, shape = p.pick(p.types), p.shape()
    choices = ", ".join(shared_address(p, dtype, shape).name for _ in range(2))
    operands = f"{p.value('int1', shape)}, {choices}"
    p.define(dtype, shape, f"tl.where({operands})", f"np.where({operands})", pointer=True)


STATEMENTS = (
    *(load, store, update_in_place) * 3,
    *(copy, copy_packed) * 3,
    *(copy_with_wild_lanes,) * 4,
    *(atomic, choose_pointers),
)

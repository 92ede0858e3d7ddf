"""Where a generated kernel loads and stores.

There is one shared tensor for each element type, into which several arguments point, so that
accesses overlap. Or an access has a tensor fitted to its live lanes, so that the guards are near.
"""

from dataclasses import dataclass

from language.generator import elements, layouts
from language.generator.listing import Tensor

REACH = 8192  # no access to a shared tensor is further than this from a pointer argument
_DRIFT = 1024  # of which data and loops may add so much


@dataclass(frozen=True)
class Access:
    tensor: str
    address: object
    mask: str | None


def any_access(p, dtype, shape, distinct=False):
    if len(shape) > 1 and p.chance(0.1):
        return fitted(p, dtype, layouts.packed(p, shape))
    if shape and p.chance(0.3):
        return fitted(p, dtype, layouts.anywhere(p, shape, distinct, wild=p.chance(0.4)))
    return Access(dtype, shared_address(p, dtype, shape, distinct), any_mask(p, shape))


def fitted(p, dtype, layout, fill=elements.anything):
    live = layout.live
    low, high = (int(live.min()), int(live.max())) if live.size else (0, 0)
    shift = -low if low > 0 or high < 0 else 0  # the argument points into the tensor
    tensor = p.tensor(dtype, high - low + 1, fill, -low - shift)
    base = p.own(tensor) + (f" + tl.cast({p.number(shift)}, tl.int64)" if shift else "")
    address = p.let(layout.text(base), f"{p.own(tensor)} + {p.given(layout.offsets + shift)}")
    return Access(tensor, address, layout.mask and variable(p, layout.mask))


def variable(p, index):
    return p.let(index.text, p.given(index.values))


def shared_base(p, dtype):
    """A pointer argument. Those of one type are equal, overlap or lie apart."""
    p.tensors.setdefault(dtype, Tensor(dtype, 6 * REACH, elements.anything))
    options = [name for name, (tensor, _) in p.pointers.items() if tensor == dtype]
    if not options or (len(options) < 3 and p.chance(0.5)):
        options = [f"p{len(p.pointers)}"]
        offset = p.pick((0, 0, 1, 3, 16, 2 * REACH, 2 * REACH, 4 * REACH))
        p.pointers[options[0]] = dtype, REACH + offset
    return p.own(p.pick(options))


def shared_layout(p, shape, distinct):
    return layouts.inside(p, shape, distinct, REACH - _DRIFT)


def shared_pointers(p, dtype, layout, distinct, moved=""):
    base = shared_base(p, dtype) + moved
    texts = (
        layout.text(base) if layout.terms else f"{base} + 0",
        f"{base} + {p.given(layout.offsets)}",
    )
    return p.use(p.define(dtype, layout.shape, *texts, pointer=True, distinct=distinct))


def shared_address(p, dtype, shape, distinct=False):
    found = p.existing(
        lambda v: v.pointer and (v.dtype, v.shape) == (dtype, shape) and v.distinct >= distinct
    )
    if found and p.chance(0.6):
        return found
    if shape and not distinct and p.chance(0.15):
        offset = f"({p.value(p.pick(elements.INTEGERS), shape)} & {p.pick((3, 127))})"
        base = shared_base(p, dtype)
        texts = f"{base} + {offset}", f"{base} + cast({offset}, 'int64')"
        return p.use(p.define(dtype, shape, *texts, pointer=True))
    distinct = distinct or p.chance(0.7)
    moved = f" + ({p.value('int32', ())} & 7)" if p.chance(0.15) else ""
    return shared_pointers(p, dtype, shared_layout(p, shape, distinct), distinct, moved)


def any_mask(p, shape):
    """The text of a mask, or None."""
    if p.chance(0.35):
        return None
    terms = [variable(p, test) for test in layouts.bounds(p, shape, range(len(shape)))]
    if not terms or p.chance(0.2):
        terms.append(p.cast(p.pick(p.broadcastable(shape)), "int1").name)
    return p.pick((" & ", " & ", " & ", " | ")).join(terms)

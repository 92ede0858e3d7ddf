"""Statements that combine the elements along an axis."""

import math

from language.generator import elements
from language.generator.elements import FLOATS, INTEGERS, NUMBERS
from language.generator.program import BLOCKS


def summable(p):
    """A block whose sum does not depend on the order."""
    dtype = p.pick(("float32", "float32", "float64"))
    if p.chance(0.4):
        return p.load_of(p.pick((elements.small, elements.few)), dtype, p.shape(p.pick(BLOCKS)))
    x = p.some(NUMBERS, BLOCKS)
    return x if x.dtype in INTEGERS else p.small(dtype, x.shape)


def comparable(p):
    """A block, often with ties and NaN."""
    if p.chance(0.6):
        dtype = p.pick((*FLOATS, "float32", "float32", p.pick(INTEGERS)))
        return p.load_of(elements.few, dtype, p.shape(p.pick(BLOCKS)))
    return p.some(NUMBERS, BLOCKS)


def reduced_shape(shape, axis, keep):
    kept = [1 if axis in (None, i) else n for i, n in enumerate(shape)]
    return tuple(n for i, n in enumerate(kept) if keep or axis not in (None, i))


def reduce_with(p, kind, x, axis):
    keep = p.chance(0.4)
    ours, theirs = f"{axis}, keep_dims={keep}", f"{axis}, keepdims={keep}"
    forms = {
        "sum": (f"tl.sum({x}, {ours})", f"total({x}, {axis}, {keep})"),
        "max": (f"tl.max({x}, {ours})", f"leeway.extreme_along(np.fmax, {x}, {axis}, {keep})"),
        "min": (f"tl.min({x}, {ours})", f"leeway.extreme_along(np.fmin, {x}, {axis}, {keep})"),
        "xor": (f"tl.xor_sum({x}, {ours})", f"np.bitwise_xor.reduce({x}, {theirs})"),
        "product": (f"tl.reduce({x}, {axis}, multiply, {keep})", f"np.prod({x}, {theirs})"),
        "compound": (
            f"tl.reduce({x}, {axis}, compound, {keep})",
            f"np.prod({x} + 1, {theirs}) - 1",
        ),
    }
    p.define(x.dtype, reduced_shape(p.use(x).shape, axis, keep), *forms[kind])


def reduce(p):
    kind = p.pick(("sum", "sum", "sum", "max", "min", "xor", "product", "compound"))
    if kind == "sum":
        x = summable(p)
    else:
        x = comparable(p) if kind in ("max", "min") else p.some(INTEGERS, BLOCKS)
    reduce_with(p, kind, x, p.pick((None, *range(len(x.shape)), len(x.shape) - 1)))


def find_extreme(p):
    """The place of an extreme, or the element there, or both."""
    x, name = comparable(p), p.pick(("max", "min"))
    axis, keep, first = p.random.randrange(len(x.shape)), p.chance(0.4), p.chance(0.6)
    shape = reduced_shape(x.shape, axis, keep)
    wants_value, wants_place = p.pick(((True, True), (True, True), (False, True), (True, False)))
    tensor = answer = None
    if wants_place and not p.depth:  # the twin follows the kernel where several places are right
        tensor = p.tensor("int32", math.prod(shape), elements.sentinels)
        answer = f"leeway.actual.part({tensor!r}, program, {shape})"
    elif wants_place:  # a loop would overwrite the answer, so leave just one
        x = p.use(
            p.define(
                x.dtype, x.shape, f"tl.where({x} == {x}, {x}, 1)", f"np.where({x} == {x}, {x}, 1)"
            )
        )
        first = True
    reference = f"leeway.place_of_extreme(np.f{name}, {x}, {axis}, {first}, {answer})"
    if wants_value:
        found = p.let(f"tl.{name}({x}, {axis}, True, {first}, {keep})", reference)
        element = f"np.take_along_axis({x}, {found}, {axis}).reshape({shape})"
        if not (first or wants_place):
            element = f"leeway.extreme_along(np.f{name}, {x}, {axis}, {keep})"
        p.define(x.dtype, shape, f"{found}[0]", element)
        texts = f"{found}[1]", f"{found}.reshape({shape})"
    else:
        texts = f"tl.arg{name}({x}, {axis}, {first}, {keep})", f"{reference}.reshape({shape})"
    if wants_place:
        place = p.define("int32", shape, *texts)
        if tensor:
            p.output(place, tensor)


def scan(p):
    x = summable(p)
    axis, reverse = p.random.randrange(len(x.shape)), p.chance(0.3)
    if x.dtype in INTEGERS and p.chance(0.4):
        scales = p.value(x.dtype, x.shape)
        kernel = f"tl.associative_scan(({scales}, {x}), {axis}, compose, {reverse})[1]"
        p.define(x.dtype, x.shape, kernel, f"recurrence({scales}, {x}, {axis}, {reverse})")
        return
    flip = axis if reverse else ()
    reference = f"np.flip(np.cumsum(np.flip({x}, {flip}), {axis}), {flip})"
    p.define(x.dtype, x.shape, f"tl.cumsum({x}, {axis}, {reverse})", reference)


def histogram(p):
    x, bins = p.some(("int32",), (1,)), p.pick((2, 8, 32))
    inside = f"{x} & {bins - 1}"
    p.define(
        "int32", (bins,), f"tl.histogram({inside}, {bins})", f"np.bincount({inside}, None, {bins})"
    )


STATEMENTS = (*(reduce, find_extreme) * 4, scan, scan, histogram)

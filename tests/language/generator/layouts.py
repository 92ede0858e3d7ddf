"""Offsets and masks that do not depend on data. Drafts are made until one is a legal access."""

import functools
import itertools
import math
import operator
from dataclasses import dataclass

import numpy as np

from language.generator.elements import INTEGERS
from language.generator.indices import Index, choose, literal, number, ramp

MAX_SPAN = 2**18  # elements from an access's lowest live address to its highest
_TOP = 2**31 - 1


@dataclass(frozen=True)
class Layout:
    shape: tuple
    terms: list  # each is added to the pointer in turn
    mask: Index | None = None

    @functools.cached_property
    def offsets(self):
        return sum((term.as_offset().values for term in self.terms), np.zeros(self.shape, np.int64))

    @functools.cached_property
    def live(self):
        """The offsets that are accessed."""
        return self._where_live(self.offsets)

    def text(self, pointer):
        return " + ".join([pointer, *(term.text for term in self.terms)])

    def is_legal(self, distinct):
        live = self.live
        if any(self._where_live(term.as_offset().overflowed).any() for term in self.terms):
            return False
        if live.size and int(live.max()) - int(live.min()) >= MAX_SPAN:
            return False
        return not distinct or bool(np.diff(np.sort(live)).all())

    def _where_live(self, values):
        mask = np.broadcast_to(self.mask.values if self.mask else True, self.shape)
        return np.broadcast_to(values, self.shape)[mask]


def inside(p, shape, distinct, reach):
    """A layout without a mask, whose every offset is within `reach`."""
    while True:
        layout = Layout(shape, _grouped(p, _terms(p, shape, distinct, p.chance(0.3))))
        if layout.is_legal(distinct) and -reach < layout.live.min() <= layout.live.max() < reach:
            return layout


def packed(p, shape):
    """Constant strides, no gaps and no mask, so that loops can merge; but counters of any type."""
    while True:
        terms = []
        for axis in range(len(shape)):
            stride = math.prod(shape[axis + 1 :])
            index = position(p, shape, axis, odd=stride == 1 or p.chance(0.3))
            terms.append(index * literal(stride) if stride > 1 else index)
        layout = Layout(shape, _grouped(p, terms))
        if layout.is_legal(distinct=True):
            return layout


def anywhere(p, shape, distinct, wild):
    """A layout whose live lanes lie together. If `wild`, the others point far away."""
    for draft in itertools.count():
        wild_axes = [p.random.randrange(len(shape))] if wild and shape else []
        if wild and len(shape) > 1 and p.chance(0.2):
            wild_axes = [0, 1]
        masks, others = [], [axis for axis in range(len(shape)) if axis not in wild_axes]

        def wild_term(axis, stride):
            term, mask = _wild(p, shape, axis, stride)
            masks.append(mask)
            return term

        odd = draft < 20 and p.chance(0.2 if wild else 0.7)
        terms = _terms(p, shape, distinct, odd, dict.fromkeys(wild_axes, wild_term))
        if p.chance(0.5):
            masks += bounds(p, shape, others)
        mask = functools.reduce(operator.and_, masks) if masks else None
        layout = Layout(shape, _grouped(p, terms), mask)
        if layout.is_legal(distinct):
            return layout


def bounds(p, shape, axes):
    """Tests of the position along some of these axes."""
    tests = []
    for axis in axes:
        if p.chance(0.7):
            extent, index = shape[axis], position(p, shape, axis, p.chance(0.15))
            limit = p.pick((extent, extent - 1, p.random.randint(-1, extent + 1)))
            limit = _like(p, index, min(int(index.values.flat[0]), 2**62) + limit)
            tests.append(index.apply(p.pick(("<", "<", "<", "<", "<=", ">=", "!=")), limit))
    return tests


def position(p, shape, axis, odd):
    """A counter along an axis. An `odd` one has any type, and may start near that type's end."""
    index, extent = ramp(shape, axis), shape[axis]
    if p.chance(0.07):
        index = number(p, extent - 1) - index
    if not odd:
        return index.to(p.pick(("int32", "int32", "int32", "int64")))
    dtype = p.pick((*INTEGERS, "int8", "uint8", "int16"))
    if p.chance(0.55):
        return index.to(dtype)
    # An unsigned counter must also pass the point at which a signed one would wrap.
    end = 2 ** min(np.iinfo(dtype).bits - (dtype[0] == "i" or p.chance(0.4)), 32)
    first = p.pick((1, 5, -3, end - extent, end - extent + 1, end - extent // 2, end - 1))
    start = number(p, first)
    if p.chance(0.3):  # as `pid * BLOCK` is, a multiple that the compiler can see
        step = p.pick((extent, max(extent // 2, 1)))
        start = number(p, first // step) * literal(step)
    return (index + start).to(dtype) if p.chance(0.5) else index.to(dtype) + start.to(dtype)


def _like(p, index, value):
    """A number that leaves the index's type as it is, or one that may widen it."""
    return number(p, value).to(index.dtype) if p.chance(0.2) else number(p, value)


def _terms(p, shape, distinct, odd, special=()):
    """A term for each axis. Unless something wraps, a `distinct` set gives no offset twice."""
    axes = list(reversed(range(len(shape))))
    dense = p.chance(0.5)
    if not dense and p.chance(0.5):
        p.random.shuffle(axes)
    terms, stride = [], 1 if dense else p.pick((1, 1, 2))
    for axis in axes:
        extent = shape[axis]
        if axis in special:
            terms.append(special[axis](axis, stride))
            stride *= extent
            continue
        index = position(p, shape, axis, odd and p.chance(0.9 if stride == 1 else 0.4))
        if not distinct and not dense and p.chance(0.4):
            divisor = number(p, p.pick((1, 2, 3, 5, 16, 24))).to(index.dtype)
            index = index.apply(p.pick(("%", "//", "*")), divisor)
        elif not dense and extent < 100 and p.chance(0.3):
            extent += p.pick((0, 1))
            shifted = index + number(p, p.pick((0, 1, 5))).to(index.dtype)
            index = shifted.apply("%", number(p, extent).to(index.dtype))
        terms.append(_scaled(p, index, stride if dense else stride * p.pick((1, 1, 1, -1))))
        stride = stride * extent + (0 if dense else p.pick((0, 1)))
    return terms


def _scaled(p, index, stride):
    if stride == 1 and p.chance(0.7):
        return index
    if 0 < stride < 128 and stride.bit_count() == 1 and p.chance(0.15):
        return index.apply("<<", number(p, stride.bit_length() - 1))
    return index * _like(p, index, stride)


def _grouped(p, terms):
    """Either the pointer takes the terms one by one, or their sum, which has a type of its own."""
    p.random.shuffle(terms)
    return [functools.reduce(operator.add, terms)] if terms and p.chance(0.5) else terms


def _wild(p, shape, axis, stride):
    """A term and its mask: a few rows are live, at either end or between, and the rest far off."""
    extent, index = shape[axis], ramp(shape, axis)
    count = min(p.pick((0, 1, 1, 1, 2, 3, 3, extent // 2, extent - 1)), extent - 1)
    first = p.pick((0, extent - count, extent - count, p.random.randint(0, extent - count)))
    if p.chance(0.5):
        row = number(p, first + count - 1) - index
    else:
        row = index - number(p, first) if first else index
    mask = _window(p, *p.pick(((row, 0), (row, 0), (index, first))), count)

    kind = p.pick(("pitch", "pitch", "pitch", "edge", "edge", "unsigned", "garbage"))
    if kind == "pitch":
        pitches = [3 * 2**30 // max(extent, 2)]
        if count < 2:
            pitches += [2**30, _TOP, -(2**29) - 1, 2**45 + 1, 2**62]
        return row * number(p, p.pick(pitches)), mask
    if kind == "unsigned":
        return _scaled(p, row.to(p.pick(("uint32", "uint32", "uint16", "uint64"))), stride), mask
    near = _scaled(p, row, stride)
    if kind == "garbage":
        return choose(mask, near, (row * number(p, 1640531527)).to(near.dtype)), mask
    base = p.pick((_TOP + 1 - max(count, 1) * stride, -_TOP - 1))
    term = near + number(p, base)
    if count and p.chance(0.3):  # a mask follows overflow, which here puts a lane outside
        last = base + (count - 1) * stride
        mask = term.apply(">=", number(p, base)) & term.apply("<=", number(p, last))
    return term, mask


def _window(p, index, first, count):
    """Whether the index is one of `count` from `first`."""
    if count == 1 and p.chance(0.15):
        return index.apply("==", number(p, first))
    if not first and p.chance(0.15):
        return index.to("uint32").apply("<", number(p, count))
    below = index.apply(
        *p.pick((("<", number(p, first + count)), ("<=", number(p, first + count - 1))))
    )
    above = index.apply(*p.pick(((">=", number(p, first)), (">", number(p, first - 1)))))
    if above.values.all():
        return below
    return above if below.values.all() else above & below

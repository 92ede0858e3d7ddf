"""Loops that accumulate a block and then reduce it, on data that shows any change of their order.

In some lanes one step brings a huge value and a later step takes it away again, so what comes
between is rounded or lost. Every lane ends small, and the last reduction is exact in any order.
"""

import math
from contextlib import contextmanager

import numpy as np

from language.generator import elements, indices
from language.generator.addresses import Access, variable
from language.generator.arithmetic import extreme
from language.generator.dots import multiply, sum_type
from language.generator.reductions import reduce_with

_PRECISION = {"float16": 11, "bfloat16": 8, "float32": 24, "float64": 53}
_SQUARE_OVERFLOWS = {
    "float16": 2.0**12,
    "bfloat16": 2.0**100,
    "float32": 2.0**100,
    "float64": 2.0**600,
}
_NEUTRAL = {"sum": "0.0", "product": "1.0", "max": "float('-inf')", "min": "float('inf')"}
_SHAPES = (
    *((4,), (32,), (128,), (256,), (512,), (1024,), (1024,)),
    *((4, 8), (16, 16), (64, 4), (4, 256), (2, 512), (2, 2, 256)),
)


def _disturb(rng, data, there, back):
    """Puts `there` in one step of some lanes and `back` in a later one, but not in the last."""
    lanes = np.shape(there)
    one, other = np.sort(rng.random((len(data) - 1, *lanes)).argsort(0)[:2], 0)
    step = np.arange(len(data)).reshape(-1, *[1] * len(lanes))
    chosen = rng.random(lanes) < 0.4
    return np.where(chosen & (step == one), there, np.where(chosen & (step == other), back, data))


def _addends(rng, dtype, shape):
    huge = rng.choice([-1, 1], shape[1:]) * 2.0 ** (
        _PRECISION[dtype] + rng.integers(0, 4, shape[1:])
    )
    return _disturb(rng, _block_of(elements.small, rng, dtype, shape), huge, -huge)


def _factors(rng, dtype, shape):
    huge = np.full(shape[1:], _SQUARE_OVERFLOWS[dtype])
    return _disturb(rng, rng.choice([-1.0, 1.0], shape), huge, 1 / huge)


def _candidates(rng, dtype, shape):
    return _block_of(elements.few, rng, dtype, shape)


def _left_factors(rng, dtype, shape):
    """Whole rows are huge, so that each step's sum is the same in any order, with the start too."""
    huge = np.full((shape[1], 1), 2.0 ** (_PRECISION[sum_type(dtype)] + 16))
    data = rng.integers(1, 5, shape)
    marked = _disturb(rng, np.ones((*shape[:2], 1)), huge, -huge)
    return np.where(marked == 1, data - 2, marked * data[0])


def _right_factors(rng, dtype, shape):
    return np.broadcast_to(rng.integers(1, 5, shape[1:]), shape)


def _block_of(fill, rng, dtype, shape):
    return np.resize(fill(rng, dtype, math.prod(shape)), shape)


class _Steps:
    """A block for each step of a loop: one after the other, or side by side along long rows."""

    def __init__(self, p, dtype, steps, shape, make):
        axis = p.pick((0, len(shape) - 1))

        def fill(rng, dtype, count):
            return np.moveaxis(make(rng, dtype, (steps, *shape)), 0, axis).ravel()

        self.p, self.shape, self.advance = p, shape, math.prod(shape[axis:])
        self.tensor = p.tensor(dtype, steps * math.prod(shape), fill)
        offset = None
        for i in range(len(shape)):
            stride = math.prod(shape[i + 1 :]) * (steps if i < axis else 1)
            term = indices.ramp(shape, i) * indices.number(p, stride)
            offset = offset + term if offset else term
        self.pointers = p.let(f"{p.own(self.tensor)} + {variable(p, offset)}")
        self.is_carried = p.chance(0.5)

    def read(self, step, mask=None, other=None):
        p, advance = self.p, self.p.number(self.advance)
        address = self.pointers if self.is_carried else f"{self.pointers} + {step} * {advance}"
        x = p.read(Access(self.tensor, address, mask), self.shape, other)
        if self.is_carried:
            p.line(f"{self.pointers} = {self.pointers} + {advance}")
        return x


@contextmanager
def loop(p, steps, may_unroll=True):
    step, kind = p.fresh_name(), p.pick(("for",) * 6 + ("while",) + ("unrolled",) * may_unroll)
    if kind == "while":
        p.line(f"{step} = 0")
        with p.block(f"while {step} < {p.number(steps)}:"):
            yield step
            p.line(f"{step} = {step} + 1")
    elif kind == "for":
        with p.block(f"for {step} in range({p.number(steps)}):"):
            yield step
    else:
        with p.block(f"for {step} in tl.static_range({steps}):", f"for {step} in range({steps}):"):
            yield step


def full(p, dtype, shape, text):
    return p.define(
        dtype, shape, f"tl.full({shape}, {text}, tl.{dtype})", f"np.full({shape}, {text})"
    )


def _conclude(p, kind, total):
    p.unused.append(total)
    if p.chance(0.9):
        wide = total if total.dtype == "float64" else p.cast(total, "float32")
        last = len(total.shape) - 1
        reduce_with(p, kind if p.chance(0.9) else "max", wide, p.pick((last, last, last, 0, None)))


def accumulate(p):
    kind = p.pick(("sum", "sum", "sum", "sum", "product", "max", "min"))
    dtype = p.pick(("float32",) * 5 + ("float64", "float64", "float16", "bfloat16"))
    shape, steps = p.pick(_SHAPES), p.random.randint(3, 6)
    make = {"sum": _addends, "product": _factors}.get(kind, _candidates)
    source = _Steps(p, dtype, steps, shape, make)
    if kind != "product" and p.chance(0.25):
        start = p.load_of(elements.few, dtype, shape)
        total = p.define(dtype, shape, f"tl.where(True, {start}, {start})", start.name)
    else:
        total = full(p, dtype, shape, _NEUTRAL[kind])
    column, width = variable(p, indices.ramp(shape, len(shape) - 1)), shape[-1]
    with loop(p, steps) as step:
        # A mask cuts the last step short or holds for all, so what was brought is taken away.
        live = p.random.randint(0, width)
        cut = f"{step} * {width} + {column} < {p.number((steps - 1) * width + live)}"
        mask = p.pick((None, None, cut, f"{column} < {p.number(live)}"))
        selects = mask and p.chance(0.5)
        x = source.read(step, mask, None if selects else _NEUTRAL[kind])
        pair = p.pick(((total, x), (total, x), (x, total)))
        if kind in ("max", "min"):
            texts = extreme(p, kind, *pair)
        elif kind == "sum" and p.chance(0.2):
            texts = [p.pick((f"{total} - {x}", f"{total} + {x} * 2"))]
        else:
            texts = [f"{pair[0]} {'+' if kind == 'sum' else '*'} {pair[1]}"]
        updated = p.define(dtype, shape, *texts)
        if selects:
            operands = f"{mask}, {updated}, {total}"
            updated = p.define(dtype, shape, f"tl.where({operands})", f"np.where({operands})")
        p.line(f"{total} = {updated}")
    _conclude(p, kind, p.use(total))


def accumulate_dots(p):
    dtype, steps = p.pick(("float32", "float32", "bfloat16", "float64")), p.random.randint(3, 5)
    m, n, k = (p.pick((1, 4, 8, 16, 16, 32)) for _ in range(3))
    left = _Steps(p, dtype, steps, (m, k), _left_factors)
    right = _Steps(p, dtype, steps, (k, n), _right_factors)
    total = full(p, sum_type(dtype), (m, n), "0.0")
    with loop(p, steps) as step:
        x, y = left.read(step), right.read(step)
        if p.chance(0.5):
            p.line(f"{total} = {multiply(p, x, y, total)}")
        else:
            p.line(f"{total} = {total} + {multiply(p, x, y, None)}")
    _conclude(p, "sum", p.use(total))


STATEMENTS = (*(accumulate,) * 5, accumulate_dots)

"""Statements that rearrange a block."""

import math

from language.generator import elements
from language.generator.program import BLOCKS, MAX_ELEMENTS

_SORTED = ((8,), (32,), (64,), (8, 8), (16, 16), (2, 32))


def permute(p):
    x = p.some(ranks=(2, 2, 3))
    order = tuple(p.random.sample(range(len(x.shape)), len(x.shape)))
    shape = [x.shape[axis] for axis in order]
    p.define(x.dtype, shape, f"tl.permute({x}, {order})", f"np.transpose({x}, {order})")


def reshape(p):
    x = p.some(ranks=BLOCKS)
    shape = [1] * p.pick(BLOCKS)
    while math.prod(shape) < math.prod(x.shape):
        shape[p.random.randrange(len(shape))] *= 2
    p.define(x.dtype, shape, f"{x}.reshape({shape})")


def join_or_split(p):
    x = p.some(ranks=(1, 2))
    if math.prod(x.shape) < MAX_ELEMENTS and (x.shape[-1] == 1 or p.chance(0.5)):
        y = p.value(x.dtype, x.shape)
        pairs = p.define(x.dtype, (*x.shape, 2), f"tl.join({x}, {y})", f"np.stack([{x}, {y}], -1)")
        if p.chance(0.5):
            shape = (*x.shape[:-1], 2 * x.shape[-1])
            p.define(x.dtype, shape, f"{p.use(pairs)}.reshape({shape})")
    elif x.shape[-1] > 1:
        half = (*x.shape[:-1], x.shape[-1] // 2)
        for side in (0, 1):
            kernel = f"{x}.reshape({(*half, 2)}).split()[{side}]"
            p.define(x.dtype, half, kernel, f"{x}[..., {side}::2]")


def gather(p):
    x = p.some(ranks=(1, 2))
    axis = p.random.randrange(len(x.shape))
    shape = tuple(p.pick((n, max(n // 2, 1))) if i == axis else n for i, n in enumerate(x.shape))
    operands = f"{x}, {p.value('int32', shape)} & {x.shape[axis] - 1}, {axis}"
    p.define(x.dtype, shape, f"tl.gather({operands})", f"np.take_along_axis({operands})")


def sort(p):
    dtype, shape = p.pick(("float32", "int32", "float16")), p.pick(_SORTED)
    x = p.cast(p.load_of(elements.anything, "int8", shape), dtype)  # a NaN has no place
    kept = shape[-1] // p.pick((1, 1, 2, 4))
    descending = f"np.sort({x})[..., ::-1]"
    if kept < shape[-1]:
        texts = f"tl.topk({x}, {kept})", f"{descending}[..., :{kept}]"
    else:
        texts = p.pick(
            (
                (f"tl.sort({x})", f"np.sort({x})"),
                (f"tl.sort({x}, descending=True)", descending),
                (f"tl.flip({x}, {len(shape) - 1})", f"{x}[..., ::-1]"),
            )
        )
    p.define(dtype, (*shape[:-1], kept), *texts)


STATEMENTS = (permute, permute, reshape, reshape, join_or_split, gather, sort)

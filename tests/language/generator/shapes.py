"""Statements that rearrange a block."""

import math

from language.generator.program import BLOCKS, MAX_ELEMENTS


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
        p.define(x.dtype, (*x.shape, 2), f"tl.join({x}, {y})", f"np.stack([{x}, {y}], -1)")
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


STATEMENTS = (permute, permute, reshape, reshape, join_or_split, gather)

"""Copies bits, and scatters rows where several may meet."""

import triton
import triton.language as tl

from .epilogue import lanes, program
from .operands import Extent, Tensor, blocks, empty, launch
from .tiles import covering

_COPIED, _COLUMNS = 4096, 256


@triton.jit(do_not_specialize=["count"])
def copy_kernel(out, x, count, BLOCK: tl.constexpr):
    at = program(0) * BLOCK + lanes(BLOCK)
    tl.store(out + at, tl.load(x.to(out.dtype) + at, at < count), at < count)


def copy_bits(out: Tensor, x: Tensor, count: Extent) -> Tensor:
    """Fills `count` elements of `out`, of whatever type, from the memory where `x` starts."""
    launch(copy_kernel, (blocks(count, _COPIED),), out=out, x=x, count=count, BLOCK=_COPIED)
    return out


@triton.jit(do_not_specialize=["count"])
def scatter_kernel(out, places, rows, count, columns, HOW: tl.constexpr, BLOCK: tl.constexpr):
    """A program owns its columns, so it needs no atomics, and combines in the rows' order."""
    column = program(0) * BLOCK + lanes(BLOCK)
    inside = column < columns
    for row in range(tl.cast(count, tl.int64)):
        cells = out + tl.load(places + row).to(tl.int64) * columns + column
        old, new = tl.load(cells, inside), tl.load(rows + row * columns + column, inside)
        if HOW == "sum":
            new += old
        elif HOW == "prod":
            new *= old
        elif HOW == "amax":
            new = tl.maximum(old, new, tl.PropagateNan.ALL)
        else:
            new = tl.minimum(old, new, tl.PropagateNan.ALL)
        tl.store(cells, new, inside)


def scatter_rows(base: Tensor, places: Tensor, rows: Tensor, how: str) -> Tensor:
    """Combines each of `rows` with the row of `base` at its place, which must exist."""
    count, columns = rows.shape
    out = copy_bits(empty(base, *base.shape), base, base.shape[0] * columns)
    block = covering(columns, _COLUMNS) if isinstance(columns, int) else _COLUMNS
    launch(
        scatter_kernel, (blocks(columns, block),), out=out, places=places, rows=rows,
        count=count, columns=columns, HOW=how, BLOCK=block,
    )  # fmt: skip
    return out

"""3 x 3 convolutions with 16 multiplications for 2 x 2 outputs, or 36 for 4 x 4, and not 9 each.

These are F(2 x 2, 3 x 3) and F(4 x 4, 3 x 3) of Lavin and Gray, "Fast Algorithms for Convolutional
Neural Networks". An image is transformed along one axis at a time.
"""

from typing import Any

import triton
import triton.language as tl

from .epilogue import check_activation, finish, lanes, program
from .operands import Tensor, blocks, check, check_floats, empty, launch
from .packing import Packed
from .products import matmul
from .transforms import Transform, transform
from .windows import Pair, Window

_TILES, _INNER = 16, 256
_SIZES = ["outer", "length", "tiles", "inner"]


@triton.jit(do_not_specialize=_SIZES)
def winograd_input_kernel(
    out, x, outer, length, tiles, inner, PAD: tl.constexpr,
    MATRIX: tl.constexpr, POINTS: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """From [outer, length, inner] to [points, outer, tiles, inner]."""
    tile, column = program(1) * BLOCK_M + lanes(BLOCK_M), program(0) * BLOCK_N + lanes(BLOCK_N)
    live = (tile < tiles)[:, None] & (column < inner)[None, :]
    x += program(2) * length * inner + column[None, :]
    for point in tl.static_range(POINTS):
        sums = tl.full((BLOCK_M, BLOCK_N), -0.0, x.dtype.element_ty)
        for later in tl.static_range(POINTS):
            if MATRIX[point * POINTS + later] != 0:
                at = (tile * (POINTS - 2) + (later - PAD))[:, None]
                pixel = tl.load(x + at * inner, live & (at >= 0) & (at < length), 0)
                sums += pixel * MATRIX[point * POINTS + later]
        starts = ((point * outer + program(2)) * tiles + tile) * inner
        tl.store(out + starts[:, None] + column[None, :], sums, live)


@triton.jit(do_not_specialize=_SIZES)
def winograd_output_kernel(
    out, x, bias, residual, outer, length, tiles, inner, ACTIVATION: tl.constexpr,
    MATRIX: tl.constexpr, POINTS: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """From [points, outer, tiles, inner] to [outer, length, inner]."""
    tile, column = program(1) * BLOCK_M + lanes(BLOCK_M), program(0) * BLOCK_N + lanes(BLOCK_N)
    x += (program(2) * tiles + tile)[:, None] * inner + column[None, :]
    plane = tl.cast(outer, tl.int64) * tiles * inner
    for later in tl.static_range(POINTS - 2):
        live_tiles = tile < (length - later + POINTS - 3) // (POINTS - 2)
        sums = tl.full((BLOCK_M, BLOCK_N), -0.0, x.dtype.element_ty)
        for point in tl.static_range(POINTS):
            if MATRIX[later * POINTS + point] != 0:
                value = tl.load(x + point * plane, live_tiles[:, None] & (column < inner)[None, :])
                sums += value * MATRIX[later * POINTS + point]
        starts = (program(2) * length + tile * (POINTS - 2) + later) * inner
        finish(sums, out, bias, residual, starts, live_tiles, column, column < inner, ACTIVATION)


def winograd_convolution(
    x: Tensor,
    weights: Packed,
    *,
    padding: Pair = 0,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
) -> Tensor:
    """Like `convolution` with a window of 3 x 3, for weights from `pack_winograd`."""
    check("x", x, [None] * 4)
    batch, height, width, inputs = x.shape
    window, outputs = Window.of(3, 1, padding, 1), weights.columns
    out_height, out_width = window.positions(height, width)
    out = empty(x, batch, out_height, out_width, outputs)
    check_floats(x=x)
    points = 6 if weights.values.shape[0] == 36 else 4
    check("weights", weights.values, (points**2, None, inputs, None))
    check("residual", residual, out.shape)
    check("bias", bias, (outputs,))
    check_activation(activation)

    how = transform(points - 2)
    down, across = blocks(out_height, points - 2), blocks(out_width, points - 2)
    rows = empty(x, points, batch, height, across, inputs)
    _spread(how, rows, x, (batch * height, width, across, inputs), window.padding[1])
    tiles = empty(x, points**2, batch * down * across, inputs)
    _spread(how, tiles, rows, (points * batch, height, down, across * inputs), window.padding[0])
    products = matmul(tiles, weights)
    rows = empty(x, points, batch, out_height, across, outputs)
    _gather(how, rows, products, (points * batch, out_height, down, across * outputs))
    sizes = batch * out_height, out_width, across, outputs
    _gather(how, out, rows, sizes, bias, residual, activation)
    return out


def _spread(how: Transform, out: Tensor, x: Tensor, sizes: tuple[Any, ...], padding: int) -> None:
    _launch(winograd_input_kernel, how.inputs, sizes, out=out, x=x, PAD=padding)


def _gather(
    how: Transform, out: Tensor, x: Tensor, sizes: tuple[Any, ...],
    bias: Tensor | None = None, residual: Tensor | None = None, activation: str | None = None,
) -> None:  # fmt: skip
    epilogue = {"bias": bias, "residual": residual, "ACTIVATION": activation}
    _launch(winograd_output_kernel, how.outputs, sizes, out=out, x=x, **epilogue)


def _launch(kernel: Any, matrix: Any, sizes: tuple[Any, ...], **arguments: Any) -> None:
    outer, _, tiles, inner = sizes
    launch(
        kernel, (blocks(inner, _INNER), blocks(tiles, _TILES), outer),
        **arguments, **dict(zip(_SIZES, sizes, strict=True)),
        MATRIX=tuple(matrix.flatten().tolist()), POINTS=matrix.shape[1],
        BLOCK_M=_TILES, BLOCK_N=_INNER,
    )  # fmt: skip

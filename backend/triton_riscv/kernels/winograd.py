"""3 x 3 convolutions with 16 multiplications for each 2 x 2 outputs, in place of 36.

This is F(2 x 2, 3 x 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
Larger tiles would save more, but lose digits and make the weights four times as large.
"""

import triton
import triton.language as tl

from .epilogue import check_activation, finish, lanes, program
from .operands import Tensor, blocks, check, check_floats, empty, launch
from .packing import Packed
from .products import matmul
from .tiles import covering
from .windows import Pair, Window

_TILES, _CHANNELS = 32, 256


@triton.jit
def _pixels(x, image, down, across, channel, live, height, width, CHANNELS: tl.constexpr):
    inside = (down >= 0) & (down < height) & (across >= 0) & (across < width)
    at = ((image * height + down) * width + across)[:, None] * CHANNELS + channel[None, :]
    return tl.load(x + at, live & inside[:, None], 0)


@triton.jit(do_not_specialize=["height", "width", "tiles_down", "tiles_across", "tiles"])
def winograd_input_kernel(
    out, x, height, width, tiles_down, tiles_across, tiles,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, CHANNELS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """A program makes one of the four rows of its tiles, which needs two rows of pixels."""
    tile = program(0) // 4 * BLOCK_M + lanes(BLOCK_M)
    row = program(0) % 4
    image, top = program(1) // tiles_down, program(1) % tiles_down * 2 - PAD_H
    channel = program(2) * BLOCK_N + lanes(BLOCK_N)
    live = (tile < tiles_across)[:, None] & (channel < CHANNELS)[None, :]

    # The four rows are 0 - 2, 1 + 2, 2 - 1 and 1 - 3 of the pixels'; so are the columns.
    first = top + tl.where(row == 3, 1, row)
    second = top + tl.where(row < 2, 2, row * 2 - 3)
    sign = tl.where(row == 1, 1.0, -1.0)
    d = ()  # type: tuple[Tensor, ...]
    for column in tl.static_range(4):
        across = tile * 2 - PAD_W + column
        upper = _pixels(x, image, first, across, channel, live, height, width, CHANNELS)
        lower = _pixels(x, image, second, across, channel, live, height, width, CHANNELS)
        d += (upper + sign * lower,)
    plane = tl.cast(tiles, tl.int64) * CHANNELS
    out += row * 4 * plane + (program(1) * tiles_across + tile)[:, None] * CHANNELS
    out += channel[None, :]
    tl.store(out, d[0] - d[2], live)
    tl.store(out + plane, d[1] + d[2], live)
    tl.store(out + 2 * plane, d[2] - d[1], live)
    tl.store(out + 3 * plane, d[1] - d[3], live)


@triton.jit(do_not_specialize=["height", "width", "tiles_down", "tiles_across", "tiles"])
def winograd_output_kernel(
    out, products, bias, residual, height, width, tiles_down, tiles_across, tiles,
    CHANNELS: tl.constexpr, ACTIVATION: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """A program makes every other pixel of a stretch of one output row."""
    tile = program(0) // 2 * BLOCK_M + lanes(BLOCK_M)
    image, down = program(1) // height, program(1) % height
    channel = program(2) * BLOCK_N + lanes(BLOCK_N)
    row, column = down % 2, program(0) % 2
    live_tiles = tile < (width + 1 - column) // 2
    live = live_tiles[:, None] & (channel < CHANNELS)[None, :]

    # The two rows are 0 + 1 + 2 and 1 - 2 - 3 of the products'; so are the columns.
    plane = tl.cast(tiles, tl.int64) * CHANNELS
    products += (row * 4 + column) * plane + channel[None, :]
    products += ((image * tiles_down + down // 2) * tiles_across + tile)[:, None] * CHANNELS
    row_sign, column_sign = tl.where(row == 0, 1.0, -1.0), tl.where(column == 0, 1.0, -1.0)
    m = ()  # type: tuple[Tensor, ...]
    for later in tl.static_range(3):
        at = products + later * plane
        lower = tl.load(at + 4 * plane, live) + tl.load(at + 8 * plane, live)
        m += (tl.load(at, live) + row_sign * lower,)
    sums = m[0] + column_sign * (m[1] + m[2])
    starts = (program(1) * width + tile * 2 + column) * CHANNELS
    finish(sums, out, bias, residual, starts, live_tiles, channel, channel < CHANNELS, ACTIVATION)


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
    check("weights", weights.values, (16, None, inputs, None))
    check("residual", residual, out.shape)
    check("bias", bias, (outputs,))
    check_activation(activation)

    down, across = blocks(out_height, 2), blocks(out_width, 2)
    shared = {"tiles_down": down, "tiles_across": across, "tiles": batch * down * across}
    transformed = empty(x, 16, shared["tiles"], inputs)
    block = covering(int(inputs), _CHANNELS)
    launch(
        winograd_input_kernel, (4 * blocks(across, _TILES), batch * down, blocks(inputs, block)),
        **shared, out=transformed, x=x, height=height, width=width, CHANNELS=int(inputs),
        PAD_H=window.padding[0], PAD_W=window.padding[1], BLOCK_M=_TILES, BLOCK_N=block,
    )  # fmt: skip
    products = matmul(transformed, weights)
    block = covering(outputs, _CHANNELS)
    launch(
        winograd_output_kernel,
        (2 * blocks(across, _TILES), batch * out_height, blocks(outputs, block)),
        **shared, out=out, products=products, bias=bias, residual=residual,
        height=out_height, width=out_width,
        CHANNELS=outputs, ACTIVATION=activation, BLOCK_M=_TILES, BLOCK_N=block,
    )  # fmt: skip
    return out

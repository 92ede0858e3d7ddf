"""3 x 3 convolutions with 16 multiplications for 2 x 2 outputs, or 36 for 4 x 4, and not 9 each.

These are F(2 x 2, 3 x 3) and F(4 x 4, 3 x 3) of Lavin and Gray, "Fast Algorithms for Convolutional
Neural Networks". An image is transformed along one axis at a time.

The method mixes all the pixels of a tile and all the taps, so a large value's rounding error, an
infinity or a NaN would reach results that do not depend on it. The error is proportional to the
tile's bound: the 2-norm, over the inputs, of the largest pixel times the largest tap. A result is
kept only if it is finite and not much smaller than that bound. Any other is computed again,
directly.
"""

import triton
import triton.language as tl
from triton import JITFunction

from ..epilogue import epilogue_arguments, finish, lanes, program, zero_sums
from ..matrix_multiplication import matmul
from ..operands import Array, Extent, Tensor, blocks, check, check_floats, element, empty, launch
from ..packing import Packed, least_peak
from ..winograd_transforms import Transform, transform
from .windows import Pair, Window

_TILES, _INNER = 16, 256
_SIZES = ["outer", "length", "tiles", "inner"]
_BOUND_OVER_RESULT = tl.constexpr(256.0)
"""The most that is allowed. With normally distributed values, under 1% of results fail."""
_SEARCHED, _LONGEST_RUN = 128, 2048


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


@triton.jit(do_not_specialize=["batch", "height", "width", "down", "across", "inputs"])
def winograd_peaks_kernel(
    tiles, x, batch, height, width, down, across, inputs, PAD_H: tl.constexpr, PAD_W: tl.constexpr,
    LEAST: tl.constexpr, POINTS: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """Stores the square of each tile's largest pixel, as one more point."""
    tile, column = program(1) * BLOCK_M + lanes(BLOCK_M), program(0) * BLOCK_N + lanes(BLOCK_N)
    live = (tile < across)[:, None] & (column < inputs)[None, :]
    image, top = program(2) // down, program(2) % down * (POINTS - 2) - PAD_H
    peaks = tl.zeros((BLOCK_M, BLOCK_N), x.dtype.element_ty)
    for line in range(tl.maximum(top, 0), tl.minimum(top + POINTS, height)):
        pixels = x + (image * height + line) * width * inputs + column[None, :]
        for later in tl.static_range(POINTS):
            at = (tile * (POINTS - 2) + (later - PAD_W))[:, None]
            pixel = tl.load(pixels + at * inputs, live & (at >= 0) & (at < width), 0)
            peaks = tl.maximum(peaks, tl.abs(pixel)).to(peaks.dtype)
    peaks = tl.where(peaks == 0, 0, tl.maximum(peaks, LEAST))
    starts = ((tl.cast(batch, tl.int64) * down * POINTS**2 + program(2)) * across + tile) * inputs
    tl.store(tiles + starts[:, None] + column[None, :], peaks * peaks, live)


@triton.jit(do_not_specialize=[*_SIZES, "out_height", "down"])
def winograd_output_kernel(
    out, x, products, bias, scale, shift, residual, outer, length, tiles, inner, out_height, down,
    ACTIVATION: tl.constexpr,
    MATRIX: tl.constexpr, POINTS: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """From [points, outer, tiles, inner] to [outer, length, inner].

    Given the `products`, whose last point has the squared bounds, it stores NaN for a result
    that is in doubt.
    """
    tile, column = program(1) * BLOCK_M + lanes(BLOCK_M), program(0) * BLOCK_N + lanes(BLOCK_N)
    if products is not None:
        image = POINTS**2 * tl.cast(outer // out_height, tl.int64) + program(2) // out_height
        line = image * down + program(2) % out_height // (POINTS - 2)
        products += (line * tiles + tile)[:, None] * inner + column[None, :]
    x += (program(2) * tiles + tile)[:, None] * inner + column[None, :]
    plane = tl.cast(outer, tl.int64) * tiles * inner
    for later in tl.static_range(POINTS - 2):
        live_tiles = tile < (length - later + POINTS - 3) // (POINTS - 2)
        live = live_tiles[:, None] & (column < inner)[None, :]
        sums = tl.full((BLOCK_M, BLOCK_N), -0.0, x.dtype.element_ty)
        for point in tl.static_range(POINTS):
            if MATRIX[later * POINTS + point] != 0:
                sums += tl.load(x + point * plane, live) * MATRIX[later * POINTS + point]
        if products is not None:
            size = tl.abs(sums)
            if bias is not None:
                size += tl.abs(tl.load(bias + column, column < inner))[None, :]
            size *= _BOUND_OVER_RESULT
            margin = size * size - tl.load(products, live)
            sums = tl.where((margin >= 0) & (margin < float("inf")), sums, float("nan"))
        starts = (program(2) * length + tile * (POINTS - 2) + later) * inner
        finish(
            sums, out, bias, residual, starts, live_tiles, column, column < inner,
            ACTIVATION, scale, shift,
        )  # fmt: skip


@triton.jit
def _first_nan(out, start, count, after, BLOCK: tl.constexpr):
    """Its lane, or `BLOCK` if there is none after that lane."""
    lane = tl.arange(0, BLOCK)
    value = tl.load(out + start + lanes(BLOCK), lanes(BLOCK) < count, 0)
    return tl.min(tl.where((value != value) & (lane > after), lane, BLOCK))


@triton.jit
def _inner_product(a, b, count, like, BLOCK: tl.constexpr):
    total = tl.zeros_like(like)
    for first in range(0, count, BLOCK):
        live = lanes(BLOCK) < count - first
        left = tl.load(a + first + lanes(BLOCK), live, 0).to(like.dtype)
        total += tl.sum(left * tl.load(b + first + lanes(BLOCK), live, 0).to(like.dtype))
    return total


@triton.jit(do_not_specialize=["height", "width", "out_height", "out_width", "inputs", "outputs"])
def winograd_repair_kernel(
    out, x, taps, bias, scale, shift, residual, height, width, out_height, out_width,
    inputs, outputs, PAD_H: tl.constexpr, PAD_W: tl.constexpr, ACTIVATION: tl.constexpr,
    BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """Computes each NaN in a line of the result again, from the pixels of its own window."""
    image, top = program(0) // out_height, program(0) % out_height - PAD_H
    count, run = tl.cast(out_width, tl.int64) * outputs, tl.cast(inputs, tl.int64) * 3
    for first in range(0, count, BLOCK_N):
        start = program(0) * count + first
        lane = _first_nan(out, start, count - first, -1, BLOCK_N)
        while lane < BLOCK_N:
            pixel, channel = (first + lane) // outputs, (first + lane) % outputs
            window = x + ((image * height + top) * width + pixel - PAD_W) * inputs
            begin = tl.maximum(PAD_W - pixel, 0) * inputs
            end = tl.minimum(width + PAD_W - pixel, 3) * inputs
            total = tl.zeros((), tl.float64 if out.dtype.element_ty == tl.float64 else tl.float32)
            for row in range(tl.maximum(-top, 0), tl.minimum(height - top, 3)):
                line, own = window + row * width * inputs, taps + (channel * 3 + row) * run
                total += _inner_product(line + begin, own + begin, end - begin, total, BLOCK_K)
            sums = zero_sums(out, 1, 1) + total
            one = lanes(1)
            finish(
                sums, out, bias, residual, start + lane - channel + one, one == 0,
                channel + one, one == 0, ACTIVATION, scale, shift,
            )  # fmt: skip
            lane = _first_nan(out, start, count - first, lane, BLOCK_N)


def winograd_convolution(
    x: Tensor,
    weights: Packed,
    *,
    padding: Pair = 0,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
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
    if weights.taps is None:
        raise ValueError("the weights must come from pack_winograd")
    tile = 4 if weights.values.shape[0] == 6**2 + 1 else 2
    points = tile + 2
    check("weights", weights.values, (points**2 + 1, None, inputs, None))
    check("the weights' taps", weights.taps, (outputs, 3, 3, inputs))
    epilogue = epilogue_arguments(out, bias, scale, shift, residual, activation)
    image = {"x": x, "height": height, "width": width, "inputs": inputs}
    image |= {"PAD_H": window.padding[0], "PAD_W": window.padding[1]}

    how, down, across = transform(tile), blocks(out_height, tile), blocks(out_width, tile)
    rows = empty(x, points, batch, height, across, inputs)
    _spread(how, rows, x, (batch * height, width, across, inputs), window.padding[1])
    tiles = empty(x, points**2 + 1, batch * down * across, inputs)
    _spread(how, tiles, rows, (points * batch, height, down, across * inputs), window.padding[0])
    launch(
        winograd_peaks_kernel, (blocks(inputs, _INNER), blocks(across, _TILES), batch * down),
        **image, tiles=tiles, batch=batch, down=down, across=across,
        LEAST=least_peak(element(x)), POINTS=points, BLOCK_M=_TILES, BLOCK_N=_INNER,
    )  # fmt: skip
    products = matmul(tiles, weights)

    rows = empty(x, points, batch, out_height, across, outputs)
    bounds = {"out_height": out_height, "down": down}
    _launch(
        winograd_output_kernel, how.outputs, (points * batch, out_height, down, across * outputs),
        **epilogue_arguments(rows), **bounds, x=products, products=None,
    )  # fmt: skip
    _launch(
        winograd_output_kernel, how.outputs, (batch * out_height, out_width, across, outputs),
        **epilogue, **bounds, x=rows, products=products,
    )  # fmt: skip
    launch(
        winograd_repair_kernel, (batch * out_height,), **epilogue, **image, taps=weights.taps,
        out_height=out_height, out_width=out_width, outputs=outputs,
        BLOCK_N=_SEARCHED, BLOCK_K=_LONGEST_RUN,
    )  # fmt: skip
    return out


def _spread(
    how: Transform, out: Tensor, x: Tensor, sizes: tuple[Extent, ...], padding: int
) -> None:
    _launch(winograd_input_kernel, how.inputs, sizes, out=out, x=x, PAD=padding)


def _launch(
    kernel: JITFunction, matrix: Array, sizes: tuple[Extent, ...], **arguments: object
) -> None:
    outer, _, tiles, inner = sizes
    launch(
        kernel, (blocks(inner, _INNER), blocks(tiles, _TILES), outer),
        **arguments, **dict(zip(_SIZES, sizes, strict=True)),
        MATRIX=tuple(matrix.flatten().tolist()), POINTS=matrix.shape[1],
        BLOCK_M=_TILES, BLOCK_N=_INNER,
    )  # fmt: skip

"""The two gradients of a convolution. That of its input is also the transposed convolution."""

import triton
import triton.language as tl

from ..epilogue import finish, lanes, program, zero_sums
from ..operands import Tensor, blocks, check, check_floats, empty, launch
from ..tiles import DEPTH, PANEL, ROWS, covering
from .direct import SIZES
from .windows import Pair, Window, share


@triton.jit(do_not_specialize=SIZES)
def transposed_convolution_kernel(
    out, x, weights, bias, height, width, out_height, out_width,
    TAPS_H: tl.constexpr, TAPS_W: tl.constexpr, STRIDE_H: tl.constexpr, STRIDE_W: tl.constexpr,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, DILATION_H: tl.constexpr, DILATION_W: tl.constexpr,
    GROUPS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, DEPTHWISE: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """A program's pixels are a stride apart, so that the same taps reach them all."""
    CHANNELS: tl.constexpr = GROUPS * INPUTS
    PANELS: tl.constexpr = (OUTPUTS + BLOCK_N - 1) // BLOCK_N
    index, phase = program(0) // STRIDE_W * BLOCK_M + lanes(BLOCK_M), program(0) % STRIDE_W
    live_pixels = index < tl.cdiv(out_width - phase, STRIDE_W)
    image, group = program(1) // out_height, program(2) // PANELS
    column = program(2) % PANELS * BLOCK_N + lanes(BLOCK_N)
    channel, live_columns = group * OUTPUTS + column, (column < OUTPUTS)[None, :]
    sums = zero_sums(out, BLOCK_M, BLOCK_N)
    for tap in range(TAPS_H * TAPS_W):
        down = program(1) % out_height + PAD_H - tap // TAPS_W * DILATION_H
        shift = phase + PAD_W - tap % TAPS_W * DILATION_W
        reaches = (down % STRIDE_H == 0) & (shift % STRIDE_W == 0)
        if reaches & (down >= 0) & (down // STRIDE_H < height):
            across = index + shift // STRIDE_W
            inside = (live_pixels & (across >= 0) & (across < width))[:, None]
            pixels = ((image * height + down // STRIDE_H) * width + across)[:, None] * CHANNELS
            without_tap = sums
            if DEPTHWISE:
                values = tl.load(x + pixels + channel[None, :], inside & live_columns, 0)
                factors = tl.load(weights + tap * CHANNELS + channel[None, :], live_columns)
                sums += values.to(sums.dtype) * factors.to(sums.dtype)
            else:
                for first in range(0, INPUTS, BLOCK_K):
                    k = first + lanes(BLOCK_K)
                    at = pixels + group * INPUTS + k[None, :]
                    left = tl.load(x + at, inside & (k < INPUTS)[None, :], 0)
                    rows = (tap * INPUTS + k)[:, None] * (GROUPS * OUTPUTS)
                    live = (k < INPUTS)[:, None] & live_columns
                    right = tl.load(weights + rows + channel[None, :], live, 0)
                    sums = tl.dot(left.to(right.dtype), right, sums, out_dtype=sums.dtype)
            # A pixel that does not exist counts as 0, which an infinite weight would make NaN.
            sums = tl.where(((across >= 0) & (across < width))[:, None], sums, without_tap)
    starts = (program(1) * out_width + index * STRIDE_W + phase) * (GROUPS * OUTPUTS)
    finish(sums, out, bias, None, starts, live_pixels, channel, column < OUTPUTS, None)


@triton.jit(do_not_specialize=["batch", *SIZES])
def weight_gradient_kernel(
    out, x, gradient, batch, height, width, out_height, out_width,
    TAPS_H: tl.constexpr, TAPS_W: tl.constexpr, STRIDE_H: tl.constexpr, STRIDE_W: tl.constexpr,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, DILATION_H: tl.constexpr, DILATION_W: tl.constexpr,
    GROUPS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, DEPTHWISE: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """A program sums over all pixels, for one tap and a block of inputs by outputs."""
    PANELS: tl.constexpr = (OUTPUTS + BLOCK_N - 1) // BLOCK_N
    tap, group = program(0), program(2) // PANELS
    row = program(1) * BLOCK_M + lanes(BLOCK_M)
    column = program(2) % PANELS * BLOCK_N + lanes(BLOCK_N)
    channel, live_columns = group * OUTPUTS + column, (column < OUTPUTS)[None, :]
    sums = zero_sums(out, BLOCK_M, BLOCK_N)
    for line in range(tl.cast(batch, tl.int64) * out_height):
        down = line % out_height * STRIDE_H - PAD_H + tap // TAPS_W * DILATION_H
        if (down >= 0) & (down < height):
            for first in range(0, out_width, BLOCK_K):
                pixel = first + lanes(BLOCK_K)
                across = pixel * STRIDE_W - PAD_W + tap % TAPS_W * DILATION_W
                inside = (pixel < out_width) & (across >= 0) & (across < width)
                pixels = ((line // out_height * height + down) * width + across) * (GROUPS * INPUTS)
                at = (line * out_width + pixel)[:, None] * (GROUPS * OUTPUTS) + channel[None, :]
                right = tl.load(gradient + at, (pixel < out_width)[:, None] & live_columns, 0)
                if DEPTHWISE:
                    live = inside[:, None] & live_columns
                    values = tl.load(x + pixels[:, None] + channel[None, :], live, 0)
                    sums += tl.sum(values.to(sums.dtype) * right.to(sums.dtype), 0)[None, :]
                else:
                    at_left = (group * INPUTS + row)[:, None] + pixels[None, :]
                    left = tl.load(x + at_left, (row < INPUTS)[:, None] & inside[None, :], 0)
                    sums = tl.dot(left.to(right.dtype), right, sums, out_dtype=sums.dtype)
    starts = (tap if DEPTHWISE else tap * INPUTS) + row
    finish(
        sums, out, None, None, starts * (GROUPS * OUTPUTS), row < INPUTS,
        channel, column < OUTPUTS, None,
    )  # fmt: skip


def _channels(groups: int, inputs: int, outputs: int) -> tuple[int, dict[str, object]]:
    """Returns the programs along the output channels, and the kernel's constants.

    A depthwise kernel takes its channels as one group, each with the input of its own number.
    """
    depthwise = inputs == outputs == 1 < groups
    if depthwise:
        groups, inputs, outputs = 1, groups, groups
    block = covering(outputs, PANEL)
    constants = {"GROUPS": groups, "INPUTS": inputs, "OUTPUTS": outputs, "DEPTHWISE": depthwise}
    return groups * blocks(outputs, block), constants | {"BLOCK_N": block}


def transposed_convolution(
    x: Tensor,
    weights: Tensor,
    out_size: tuple[int, int],
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    bias: Tensor | None = None,
) -> Tensor:
    """Spreads each pixel of `x` over its window in an image whose height and width are `out_size`.

    `weights` are [height, width, channels of x / groups, outputs].
    """
    check("x", x, [None] * 4)
    batch, height, width, channels = x.shape
    inputs = share("input", channels, groups)
    check("weights", weights, (None, None, inputs, None))
    check("bias", bias, weights.shape[3:])
    check_floats(x=x, weights=weights)
    window = Window.of(weights.shape[:2], stride, padding, dilation)
    out_height, out_width = out_size
    out = empty(x, batch, out_height, out_width, weights.shape[3])
    panels, constants = _channels(groups, inputs, share("output", weights.shape[3], groups))
    phases = window.stride[1]
    launch(
        transposed_convolution_kernel,
        (phases * blocks(out_width, phases * ROWS), batch * out_height, panels),
        out=out, x=x, weights=weights, bias=bias,
        height=height, width=width, out_height=out_height, out_width=out_width,
        **window.constants(), **constants, BLOCK_M=ROWS, BLOCK_K=covering(inputs, DEPTH),
    )  # fmt: skip
    return out


def convolution_weight_gradient(
    x: Tensor,
    gradient: Tensor,
    size: Pair,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """Returns the gradient of the weights of `convolution`, given that of its result."""
    check("x", x, [None] * 4)
    batch, height, width, channels = x.shape
    check("gradient", gradient, (batch, None, None, None))
    check_floats(x=x, gradient=gradient)
    _, out_height, out_width, columns = gradient.shape
    window, inputs = Window.of(size, stride, padding, dilation), share("input", channels, groups)
    out = empty(x, *window.size, inputs, columns)
    panels, constants = _channels(groups, inputs, share("output", columns, groups))
    block = covering(inputs, ROWS)
    launch(
        weight_gradient_kernel, (window.size[0] * window.size[1], blocks(inputs, block), panels),
        out=out, x=x, gradient=gradient, batch=batch,
        height=height, width=width, out_height=out_height, out_width=out_width,
        **window.constants(), **constants, BLOCK_M=block, BLOCK_K=DEPTH // 4,
    )  # fmt: skip
    return out

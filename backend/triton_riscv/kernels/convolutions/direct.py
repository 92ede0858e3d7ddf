"""Direct convolutions. A program computes a panel of channels for a block of pixels."""

from typing import NamedTuple

import triton
import triton.language as tl

from ..epilogue import epilogue_arguments, finish, in_panels, lanes, multiply, program, zero_sums
from ..matrix_multiplication import right_operand
from ..operands import Tensor, blocks, check, check_floats, element, empty, launch
from ..packing import Packed
from ..tiles import PANEL, ROWS, UNROLLED_TAPS, covering, depth_block, integer_blocks, product_rows
from .windows import Pair, Window, share

SIZES = ["height", "width", "out_height", "out_width"]


class Integers(NamedTuple):
    """What a convolution of 8-bit integers needs beside its operands."""

    zero: int = 0
    """The value of the padding."""
    residual_step: float = 1.0
    """Multiplies the residual."""
    low: float | None = None
    high: float | None = None
    """If `out` has integers too, the results are rounded to those between these."""


@triton.jit
def _summed_as(x, out):
    return x if x.dtype.element_ty.is_int() else out


@triton.jit
def _padding(x, zero):
    return 0 if zero is None else zero.to(x.dtype.element_ty)


@triton.jit(do_not_specialize=["pixels", "zero", *SIZES])
def convolution_kernel(
    out, x, weights, scales, bias, scale, shift, residual, zero, residual_step, low, high,
    pixels, height, width, out_height, out_width,
    TAPS_H: tl.constexpr, TAPS_W: tl.constexpr, STRIDE_H: tl.constexpr, STRIDE_W: tl.constexpr,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, DILATION_H: tl.constexpr, DILATION_W: tl.constexpr,
    GROUPS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, RUN: tl.constexpr,
    W_GROUP: tl.constexpr, W_PANEL: tl.constexpr, W_STEP: tl.constexpr, ACTIVATION: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """A run is the elements of a window that are neighbours: one tap's, or a whole row's."""
    CHANNELS: tl.constexpr = GROUPS * INPUTS
    PANELS: tl.constexpr = (OUTPUTS + BLOCK_N - 1) // BLOCK_N
    RUNS: tl.constexpr = TAPS_W * INPUTS // RUN
    STEPS: tl.constexpr = (RUN + BLOCK_K - 1) // BLOCK_K
    pixel = program(0) * BLOCK_M + lanes(BLOCK_M)
    line, leftmost = pixel // out_width, pixel % out_width * STRIDE_W - PAD_W
    top = line % out_height * STRIDE_H - PAD_H
    group, panel = program(1) // PANELS, program(1) % PANELS
    corner = ((line // out_height * height + top) * width + leftmost) * CHANNELS + group * INPUTS
    # The compiler would repeat mere index arithmetic in each step, divisions and all.
    corner = tl.where(pixel < pixels, corner, 0)
    top, leftmost = tl.where(pixel < pixels, top, 0), tl.where(pixel < pixels, leftmost, 0)
    column = panel * BLOCK_N + lanes(BLOCK_N)
    weights += group * W_GROUP + in_panels(panel, W_PANEL, BLOCK_N)[None, :]
    if scales is not None:
        scales = tl.load(scales + group * OUTPUTS + column, column < OUTPUTS)

    sums = zero_sums(_summed_as(x, out), BLOCK_M, BLOCK_N)
    for step in range(tl.cast(TAPS_H * RUNS * STEPS, tl.int64)):
        run, k = step // STEPS, step % STEPS * BLOCK_K + lanes(BLOCK_K)
        down, across = run // RUNS * DILATION_H, run % RUNS * DILATION_W
        inside = pixel < pixels
        if PAD_H:
            inside &= (top + down).to(tl.uint64) < height
        if PAD_W:
            inside &= (leftmost + across).to(tl.uint64) < width
        live_left, live_right = inside[:, None], (column < OUTPUTS)[None, :]
        if RUN % BLOCK_K:
            live_left &= (k < RUN)[None, :]
            live_right &= (k < RUN)[:, None]
        tap = x + (down * width + across) * CHANNELS
        left = tl.load(tap + corner[:, None] + k[None, :], live_left, _padding(x, zero))
        right = tl.load(weights + (run * RUN + k)[:, None] * W_STEP, live_right, 0)
        if scales is not None:  # unscaled sums could overflow
            right = right.to(sums.dtype) * scales[None, :]
        sums = multiply(left, right, sums)
    starts, channel = pixel * (GROUPS * OUTPUTS), group * OUTPUTS + column
    finish(
        sums, out, bias, residual, starts, pixel < pixels, channel, column < OUTPUTS,
        ACTIVATION, scale, shift, residual_step, low, high,
    )  # fmt: skip


@triton.jit(do_not_specialize=["zero", *SIZES])
def depthwise_kernel(
    out, x, weights, bias, scale, shift, residual, zero, residual_step, low, high,
    height, width, out_height, out_width,
    TAPS_H: tl.constexpr, TAPS_W: tl.constexpr, STRIDE_H: tl.constexpr, STRIDE_W: tl.constexpr,
    PAD_H: tl.constexpr, PAD_W: tl.constexpr, DILATION_H: tl.constexpr, DILATION_W: tl.constexpr,
    CHANNELS: tl.constexpr, UNROLLED: tl.constexpr, ACTIVATION: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """A program computes some channels of a stretch of one output row."""
    pixel = program(0) * BLOCK_M + lanes(BLOCK_M)
    image, top = program(1) // out_height, program(1) % out_height * STRIDE_H - PAD_H
    channel = program(2) * BLOCK_N + lanes(BLOCK_N)
    sums = zero_sums(_summed_as(x, out), BLOCK_M, BLOCK_N)
    for first in range(0, TAPS_H * TAPS_W, UNROLLED):
        for later in tl.static_range(UNROLLED):
            down = top + (first + later) // TAPS_W * DILATION_H
            across = pixel * STRIDE_W - PAD_W + (first + later) % TAPS_W * DILATION_W
            inside = pixel < out_width
            if PAD_H:
                inside &= (down >= 0) & (down < height)
            if PAD_W:
                inside &= (across >= 0) & (across < width)
            at = ((image * height + down) * width + across)[:, None] * CHANNELS + channel[None, :]
            live = inside[:, None] & (channel < CHANNELS)[None, :]
            values = tl.load(x + at, live, _padding(x, zero))
            tap = tl.load(weights + (first + later) * CHANNELS + channel, channel < CHANNELS)
            sums += values.to(sums.dtype) * tap.to(sums.dtype)[None, :]
    starts = (program(1) * out_width + pixel) * CHANNELS
    finish(
        sums, out, bias, residual, starts, pixel < out_width, channel, channel < CHANNELS,
        ACTIVATION, scale, shift, residual_step, low, high,
    )  # fmt: skip


def convolution(
    x: Tensor,
    weights: Tensor | Packed,
    *,
    size: Pair | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
    weight_scales: Tensor | None = None,
    integers: Integers | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Returns `activation((convolved + bias) * scale + shift + residual)`.

    Images are [batch, height, width, channels], and `weights` [height, width, inputs / groups,
    outputs]. With one group they may be packed, or quantised to 16 or 8 bits, from
    [height * width * inputs, outputs], and `size` is then their height and width. `weight_scales`
    multiply each output's weights. With `integers`, `x` has int8 or uint8 and the weights int8,
    their sums are exact, and `scale` turns those into floats.
    """
    check("x", x, [None] * 4)
    batch, height, width, channels = x.shape
    inputs = share("input", channels, groups)
    if isinstance(weights, Packed):
        if size is None or groups != 1 or weights.offsets is not None:
            raise ValueError("packed weights need the window's size, one group and 8 bits or more")
        window, columns = Window.of(size, stride, padding, dilation), weights.columns
        values, (_, by_panel, by_row, _) = right_operand(weights, [], window.taps * inputs)
        check("the weights' scales", weights.scales, (blocks(columns, PANEL), 1, PANEL))
    else:
        check("weights", weights, (None, None, inputs, None))
        window, columns = Window.of(weights.shape[:2], stride, padding, dilation), weights.shape[3]
        values, by_panel, by_row = weights, PANEL, columns
    check("weight_scales", weight_scales, (columns,))
    if isinstance(weights, Packed) and weights.scales is not None:
        if weight_scales is not None:
            raise ValueError("quantised weights have scales of their own")
        weight_scales = weights.scales
    outputs = share("output", columns, groups)
    out_height, out_width = window.positions(height, width)
    if out is None:
        dtype = "float32" if integers else None
        out = empty(x, batch, out_height, out_width, columns, dtype=dtype)
    check("out", out, (batch, out_height, out_width, columns))
    if integers:
        _check_integers(
            x, values, out, integers, is_scaled=scale is not None and weight_scales is None
        )
    else:
        check_floats(x=x, out=out, **{"weights": values} if weight_scales is None else {})

    shared = {
        **epilogue_arguments(out, bias, scale, shift, residual, activation),
        **_integer_arguments(integers),
        "x": x,
        "weights": values,
        **dict(zip(SIZES, (height, width, out_height, out_width), strict=True)),
        **window.constants(),
    }
    if inputs == outputs == 1 < groups and weight_scales is None:
        block = covering(groups, PANEL)
        unrolled = window.taps if window.taps <= UNROLLED_TAPS and not any(window.padding) else 1
        launch(
            depthwise_kernel, (blocks(out_width, ROWS), batch * out_height, blocks(groups, block)),
            **shared, CHANNELS=groups, UNROLLED=unrolled, BLOCK_M=ROWS, BLOCK_N=block,
        )  # fmt: skip
        return out
    rows_are_runs = groups == window.dilation[1] == 1 and not window.padding[1]
    run, pixels = inputs * (window.size[1] if rows_are_runs else 1), batch * out_height * out_width
    if integers:
        rows, block, step = integer_blocks(pixels, outputs, run)
    else:
        block, step = covering(outputs, PANEL), covering(run, depth_block(run)[0])
        rows = max(product_rows(pixels, groups * blocks(outputs, block)), ROWS)
    launch(
        convolution_kernel, (blocks(pixels, rows), groups * blocks(outputs, block)),
        **shared, scales=weight_scales, pixels=pixels, GROUPS=groups, INPUTS=inputs,
        OUTPUTS=outputs, RUN=run, W_GROUP=outputs, W_PANEL=int(by_panel), W_STEP=int(by_row),
        BLOCK_M=rows, BLOCK_N=block, BLOCK_K=step,
    )  # fmt: skip
    return out


def _integer_arguments(integers: Integers | None) -> dict[str, object]:
    if not integers:
        return dict.fromkeys(Integers._fields)
    zero, *reals = integers
    floats = [None if each is None else float(each) for each in reals]
    return dict(zip(Integers._fields, [zero or None, *floats], strict=True))


def _check_integers(
    x: Tensor, weights: Tensor, out: Tensor, integers: Integers, *, is_scaled: bool
) -> None:
    if element(x) not in ("int8", "uint8") or element(weights) != "int8":
        raise TypeError(
            f"x must be int8 or uint8 and the weights int8, not {element(x)} and {element(weights)}"
        )
    if not is_scaled:
        raise ValueError("a convolution of integers needs a scale, and no scales of its weights")
    wanted = ("float32",) if integers.low is None else ("int8", "uint8")
    if (integers.low is None) != (integers.high is None) or element(out) not in wanted:
        raise TypeError("out must hold int8 or uint8 if there is a low and a high, or else float32")

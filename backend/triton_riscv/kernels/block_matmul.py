"""The kernels of products whose weights have a scale for each group. `Packed` has the formats."""

import triton
import triton.language as tl

from .epilogue import finish, in_panels, lanes, multiply, nearest_integer, program, zero_sums
from .float16_rows import rows_left
from .tiles import PANEL

_PANEL = tl.constexpr(PANEL)


@triton.jit
def sum_products(
    sums, a, live_rows, a_step, values, scales, offsets, column_scales, column, live_columns,
    groups, GROUP: tl.constexpr, SPAN: tl.constexpr,
):  # fmt: skip
    """Dequantises a panel as it goes. `a` points at the start of each row."""
    IN_BYTES: tl.constexpr = values.dtype.element_ty == tl.int8
    ROWS: tl.constexpr = GROUP if IN_BYTES else GROUP // 2
    IN_HALVES: tl.constexpr = a.dtype.element_ty == tl.float16
    IS_WIDE: tl.constexpr = offsets is None and scales.dtype.element_ty == tl.float16
    TYPE: tl.constexpr = tl.float32 if IS_WIDE else tl.float16
    k = lanes(GROUP)
    in_lines = in_panels(program(1), tl.cdiv(groups, SPAN) * _PANEL, column.shape[0])
    values += in_panels(program(1), groups * ROWS * _PANEL, column.shape[0])[None, :]
    for group in range(tl.cast(groups, tl.int64)):
        value = tl.load(values + (group * ROWS + k % ROWS)[:, None] * _PANEL, live_columns[None, :])
        if not IN_BYTES:
            value = (value >> (k // ROWS * 4).to(tl.uint8)[:, None] & 15).to(tl.int8) - 8
        at = in_lines + group // SPAN * _PANEL
        right = value.to(TYPE) * tl.load(scales + at, live_columns).to(TYPE)[None, :]
        if offsets is not None:
            right += tl.load(offsets + at, live_columns)[None, :]
        left = tl.load(a[:, None] + (group * GROUP + k)[None, :] * a_step, live_rows[:, None], 0)
        if not IN_HALVES:  # unscaled sums of a wider type could overflow
            factors = tl.load(column_scales + column, live_columns)
            right = right.to(sums.dtype) * factors[None, :]
        sums = multiply(left, right, sums)
    return sums


@triton.jit
def _sum_integers(
    a, live_rows, values, scales, offsets, column, live_columns, groups,
    GROUP: tl.constexpr, SPAN: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """Rounds the weights to bytes with one scale for each column, so that one sum spans all groups.

    That adds an error of 1/254 of a column's peak, where four bits have 1/15 of a group's.
    """
    HALF: tl.constexpr = GROUP // 2
    in_lines = in_panels(program(1), tl.cdiv(groups, SPAN) * _PANEL, column.shape[0])
    peak = tl.full(column.shape, 2.0**-24, tl.float32)
    for span in range(tl.cast(tl.cdiv(groups, SPAN), tl.int64)):
        step = tl.load(scales + in_lines + span * _PANEL, live_columns, 0).to(tl.float32)
        middle = -0.5 * step
        if offsets is not None:
            middle += tl.load(offsets + in_lines + span * _PANEL, live_columns, 0).to(tl.float32)
        peak = tl.maximum(peak, tl.abs(middle) + 7.5 * tl.abs(step))
    in_256ths = (127 * 256 / peak)[None, :]

    values += in_panels(program(1), groups * HALF * _PANEL, column.shape[0])[None, None, None, :]
    shifts = (lanes(2) * 4).to(tl.uint8)[None, :, None, None]
    sums = zero_sums(a, a.shape[0], column.shape[0])
    for first in range(0, tl.cast(groups, tl.int64), BLOCK_K // GROUP):
        some, k = first + lanes(BLOCK_K // GROUP), first * GROUP + lanes(BLOCK_K)
        live = (some < groups)[:, None] & live_columns[None, :]
        at = in_lines[None, :] + (some // SPAN)[:, None] * _PANEL
        steps = tl.load(scales + at, live, 0).to(tl.float32) * in_256ths
        lowest = -8 * steps
        if offsets is not None:
            lowest += tl.load(offsets + at, live, 0).to(tl.float32) * in_256ths
        slope = nearest_integer(steps)[:, None, None, :]
        start = nearest_integer(lowest + 128)[:, None, None, :]
        row = (some[:, None] * HALF + lanes(HALF)[None, :])[:, None, :, None]
        pairs = tl.load(values + row * _PANEL, live[:, None, None, :], 0)
        right = ((pairs >> shifts & 15).to(tl.int16) * slope + start >> 8).to(tl.int8)
        left = tl.load(
            a[:, None] + k[None, :], live_rows[:, None] & (k < groups * GROUP)[None, :], 0
        )
        sums = multiply(left, right.reshape(BLOCK_K, column.shape[0]), sums)
    return sums * (peak * (1 / 127))[None, :]


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def block_matmul_kernel(
    out, a, narrowed, units, values, scales, offsets, column_scales, bias, scale, shift, residual,
    rows, columns, groups, a_batch, a_row, a_step, ACTIVATION: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, GROUP: tl.constexpr,
    SPAN: tl.constexpr,
):  # fmt: skip
    row, column = program(0) * BLOCK_M + lanes(BLOCK_M), program(1) * BLOCK_N + lanes(BLOCK_N)
    live_rows, live_columns = row < rows, column < columns
    line = program(2) * rows + row
    if narrowed is not None:
        unit = tl.load(units + line, live_rows, 0)
        if tl.max(unit) > 0:
            starts = narrowed + line * groups * GROUP
            if narrowed.dtype.element_ty == tl.int16:
                scaled = _sum_integers(
                    starts, live_rows, values, scales, offsets, column, live_columns, groups,
                    GROUP, SPAN, BLOCK_K,
                )  # fmt: skip
            else:
                scaled = sum_products(
                    zero_sums(out, BLOCK_M, BLOCK_N), starts, live_rows, 1, values,
                    scales, offsets, column_scales, column, live_columns, groups, GROUP, SPAN,
                )  # fmt: skip
            factors = tl.load(column_scales + column, live_columns)
            finish(
                scaled * unit[:, None] * factors[None, :], out, bias, residual, line * columns,
                live_rows, column, live_columns, ACTIVATION, scale, shift, wanted=unit > 0,
            )  # fmt: skip
        is_left, end = rows_left(unit, row, live_rows)
        if end == 0:
            return
        live_rows = row < end
    else:
        is_left = None
    sums = sum_products(
        zero_sums(out, BLOCK_M, BLOCK_N), a + program(2) * a_batch + row * a_row, live_rows, a_step,
        values, scales, offsets, column_scales, column, live_columns, groups, GROUP, SPAN,
    )  # fmt: skip
    if a.dtype.element_ty == tl.float16:
        sums *= tl.load(column_scales + column, live_columns)[None, :]
    finish(
        sums, out, bias, residual, line * columns, live_rows, column, live_columns,
        ACTIVATION, scale, shift, wanted=is_left,
    )  # fmt: skip

"""The kernels of products whose weights have four bits. `Packed` has the format."""

import triton
import triton.language as tl

from .epilogue import finish, lanes, multiply, program, zero_sums


@triton.jit
def _column_scales(column_scales, BLOCK_N: tl.constexpr):
    factors = tl.full((BLOCK_N,), 1, tl.float32)
    if column_scales is not None:
        factors = tl.load(column_scales + program(1) * BLOCK_N + lanes(BLOCK_N))
    return factors


@triton.jit
def _sum_products(
    sums, a, live_rows, a_step, values, scales, offsets, column_scales, groups, GROUP: tl.constexpr
):
    """Dequantises a panel as it goes. `a` points at the start of each row."""
    HALF: tl.constexpr = GROUP // 2
    BLOCK_N: tl.constexpr = sums.shape[1]
    IN_HALVES: tl.constexpr = a.dtype.element_ty == tl.float16
    k, n = lanes(GROUP), lanes(BLOCK_N)
    for group in range(groups):
        at = (program(1) * groups + group) * BLOCK_N
        pairs = tl.load(values + at * HALF + (k % HALF)[:, None] * BLOCK_N + n[None, :])
        value = (pairs >> (k // HALF * 4).to(tl.uint8)[:, None] & 15).to(tl.int8) - 8
        step, offset = tl.load(scales + at + n), tl.load(offsets + at + n)
        left = tl.load(a[:, None] + (group * GROUP + k)[None, :] * a_step, live_rows[:, None], 0)
        right = value.to(tl.float16) * step[None, :] + offset[None, :]
        if not IN_HALVES:  # unscaled sums of a wider type could overflow
            right = right.to(sums.dtype) * _column_scales(column_scales, BLOCK_N)[None, :]
        sums = multiply(left, right, sums)
    return sums


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def int4_matmul_kernel(
    out, a, halves, units, values, scales, offsets, column_scales, bias, scale, shift, residual,
    rows, columns, groups, a_batch, a_row, a_step,
    ACTIVATION: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    row, column = program(0) * BLOCK_M + lanes(BLOCK_M), program(1) * BLOCK_N + lanes(BLOCK_N)
    live_rows, live_columns = row < rows, column < columns
    line = program(2) * rows + row
    if halves is not None:
        unit = tl.load(units + line, live_rows, 1)
        if tl.min(unit) > 0:
            scaled = _sum_products(
                zero_sums(out, BLOCK_M, BLOCK_N), halves + line * groups * GROUP, live_rows, 1,
                values, scales, offsets, column_scales, groups, GROUP,
            )  # fmt: skip
            scaled = scaled * unit[:, None] * _column_scales(column_scales, BLOCK_N)[None, :]
            finish(
                scaled, out, bias, residual, line * columns, live_rows, column, live_columns,
                ACTIVATION, scale, shift,
            )  # fmt: skip
            return
    sums = _sum_products(
        zero_sums(out, BLOCK_M, BLOCK_N), a + program(2) * a_batch + row * a_row, live_rows, a_step,
        values, scales, offsets, column_scales, groups, GROUP,
    )  # fmt: skip
    if a.dtype.element_ty == tl.float16:
        sums *= _column_scales(column_scales, BLOCK_N)[None, :]
    finish(
        sums, out, bias, residual, line * columns, live_rows, column, live_columns,
        ACTIVATION, scale, shift,
    )  # fmt: skip


@triton.jit(
    do_not_specialize=["rows", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def quantise_rows_kernel(
    rounded, group_totals, a, rows, groups, a_batch, a_row, a_step,
    BLOCK_M: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    """Rounds each group of a row to 8 bits. `group_totals` get each one's unit, and its sum.

    The sum is not finite if an element is not, or if the unit is too small to divide by.
    """
    group = program(1) * BLOCK_M + lanes(BLOCK_M)
    live, k = group < groups, group[:, None] * GROUP + lanes(GROUP)[None, :]
    a += program(2) * a_batch + program(0) * a_row
    x = tl.load(a + k * a_step, live[:, None], 0).to(tl.float32)
    peak = tl.max(tl.abs(x), 1)
    unit = tl.where(peak == 0, 1, peak) / 127
    whole = x * (1 / unit)[:, None] + 12582912.0 - 12582912.0  # 1.5 * 2 ** 23 has no fraction
    before = (program(2) * rows + program(0)) * groups
    tl.store(rounded + before * GROUP + k, whole.to(tl.int8), live[:, None])
    tl.store(group_totals + 2 * before + group, unit, live)
    tl.store(group_totals + 2 * before + groups + group, tl.sum(whole, 1), live)


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def int4_row_kernel(
    out, a, rounded, group_totals, values, scales, offsets, column_scales,
    bias, scale, shift, residual, rows, columns, groups, a_batch, a_row, a_step,
    ACTIVATION: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    """A group's sums fit in 16 bits, of which a vector holds twice as many as of floats."""
    HALF: tl.constexpr = GROUP // 2
    UNROLLED: tl.constexpr = 8
    row, n = program(2) * rows + program(0), lanes(BLOCK_N)
    group_totals += 2 * row * groups
    sums = tl.zeros((BLOCK_N,), tl.float32)
    for group in range(tl.cast(groups, tl.int64)):
        at = (program(1) * groups + group) * BLOCK_N
        unit, total = tl.load(group_totals + group), tl.load(group_totals + groups + group)
        part = tl.zeros((BLOCK_N,), tl.int16) + (total * -8).to(tl.int16)
        for first in range(0, tl.cast(HALF, tl.int64), UNROLLED):
            left = rounded + (row * groups + group) * GROUP + first
            right = values + at * HALF + first * BLOCK_N
            for k in tl.static_range(UNROLLED):
                pair = tl.load(right + k * BLOCK_N + n)
                low = tl.load(left + k).to(tl.int16) * (pair & 15).to(tl.int16)
                part += low + tl.load(left + (HALF + k)).to(tl.int16) * (pair >> 4).to(tl.int16)
        step, offset = tl.load(scales + at + n), tl.load(offsets + at + n)
        sums += (part.to(tl.float32) * step + total * offset.to(tl.float32)) * unit

    line, live = row + lanes(1), lanes(1) == 0
    result = sums[None, :]
    IN_HALVES: tl.constexpr = a.dtype.element_ty == tl.float16
    in_range = tl.sum(sums * 0) == 0  # an infinity times 0 is NaN
    if not in_range:
        result = _sum_products(
            tl.zeros_like(result), a + program(2) * a_batch + program(0) * a_row + lanes(1), live,
            a_step, values, scales, offsets, column_scales, groups, GROUP,
        )  # fmt: skip
    if in_range or IN_HALVES:
        result *= _column_scales(column_scales, BLOCK_N)[None, :]
    column = program(1) * BLOCK_N + n
    finish(
        result, out, bias, residual, line * columns, live, column, column < columns,
        ACTIVATION, scale, shift,
    )  # fmt: skip

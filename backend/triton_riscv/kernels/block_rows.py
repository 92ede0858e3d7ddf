"""A few rows times weights that have a scale for each group. The rows are rounded to 8 bits.

A group's sums are exact integers, so a row's results do not depend on the rows beside it.
"""

import triton
import triton.language as tl

from .block_matmul import sum_products
from .epilogue import finish, lanes, program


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


@triton.jit
def _add_products(part, left, low, high, HALF: tl.constexpr):
    """With bytes there are no `high` halves. Sums of four bits fit in 16, at twice the speed."""
    if high is None:
        part += (tl.load(left).to(tl.int16) * low.to(tl.int16)).to(tl.int32)
    else:
        part += tl.load(left).to(tl.int16) * low.to(tl.int16)
        part += tl.load(left + HALF).to(tl.int16) * high.to(tl.int16)
    return part


@triton.jit
def _add_group(sums, part, totals, groups, step, offset):
    unit, total = tl.load(totals), tl.load(totals + groups)
    if part.dtype == tl.int16:
        part += (total * -8).to(tl.int16)
    scaled = part.to(tl.float32) * step
    if offset is not None:
        scaled = tl.fma(total, offset, scaled)
    else:
        unit += total * 0  # which is NaN if the group could not be rounded
    return tl.fma(scaled, unit, sums)


@triton.jit
def _sum_groups(
    rounded, totals, values, scales, offsets, groups,
    COUNT: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr, SPAN: tl.constexpr,
):  # fmt: skip
    """Unpacks each weight once for up to four rows. Each has sums of its own, for the registers."""
    IN_BYTES: tl.constexpr = values.dtype.element_ty == tl.int8
    STEPS: tl.constexpr = GROUP if IN_BYTES else GROUP // 2
    n, depth, zeros = lanes(BLOCK_N), groups * GROUP, tl.zeros((BLOCK_N,), tl.float32)
    sums0, sums1, sums2, sums3 = zeros, zeros, zeros, zeros
    first_scales = program(1) * tl.cdiv(groups, SPAN) * BLOCK_N + n
    for group in range(groups):
        at = (program(1) * groups + group) * BLOCK_N
        none = tl.zeros((BLOCK_N,), tl.int32 if IN_BYTES else tl.int16)
        part0, part1, part2, part3 = none, none, none, none
        for k in range(tl.cast(STEPS, tl.int64)):
            left = rounded + (group * GROUP + k) + n * 0  # as a block, it stays in the loop
            byte = tl.load(values + at * STEPS + k * BLOCK_N + n)
            low, high = byte if IN_BYTES else byte & 15, None if IN_BYTES else byte >> 4
            part0 = _add_products(part0, left, low, high, STEPS)
            if COUNT > 1:
                part1 = _add_products(part1, left + depth, low, high, STEPS)
            if COUNT > 2:
                part2 = _add_products(part2, left + 2 * depth, low, high, STEPS)
            if COUNT > 3:
                part3 = _add_products(part3, left + 3 * depth, low, high, STEPS)
        line = first_scales + (tl.cast(group, tl.uint64) // SPAN).to(tl.int64) * BLOCK_N
        step = tl.load(scales + line).to(tl.float32)
        offset = None if offsets is None else tl.load(offsets + line).to(tl.float32)
        sums0 = _add_group(sums0, part0, totals + group, groups, step, offset)
        if COUNT > 1:
            sums1 = _add_group(sums1, part1, totals + group + 2 * groups, groups, step, offset)
        if COUNT > 2:
            sums2 = _add_group(sums2, part2, totals + group + 4 * groups, groups, step, offset)
        if COUNT > 3:
            sums3 = _add_group(sums3, part3, totals + group + 6 * groups, groups, step, offset)
    return sums0, sums1, sums2, sums3


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def block_row_kernel(
    out, a, rounded, group_totals, values, scales, offsets, column_scales,
    bias, scale, shift, residual, rows, columns, groups, a_batch, a_row, a_step,
    ACTIVATION: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
    SPAN: tl.constexpr,
):  # fmt: skip
    first, groups = program(0) * BLOCK_M, tl.cast(groups, tl.int64)
    count, line = tl.minimum(rows - first, BLOCK_M), program(2) * rows + first
    rounded, totals = rounded + line * groups * GROUP, group_totals + 2 * line * groups
    zeros = tl.zeros((BLOCK_N,), tl.float32)
    sums0, sums1, sums2, sums3 = zeros, zeros, zeros, zeros
    for COUNT in tl.static_range(1, BLOCK_M + 1):
        if count == COUNT:
            sums0, sums1, sums2, sums3 = _sum_groups(
                rounded, totals, values, scales, offsets, groups, COUNT, BLOCK_N, GROUP, SPAN
            )

    live, column = lanes(1) == 0, program(1) * BLOCK_N + lanes(BLOCK_N)
    for row in range(count):
        sums = tl.where(row < 2, tl.where(row == 0, sums0, sums1), tl.where(row == 2, sums2, sums3))
        result = sums[None, :]
        in_range = tl.sum(sums * 0) == 0  # an infinity times 0 is NaN
        if not in_range:
            start = a + program(2) * a_batch + (first + row) * a_row + lanes(1)
            result = sum_products(
                tl.zeros_like(result), start, live, a_step, values, scales, offsets, column_scales,
                column, column < columns, groups, GROUP, SPAN,
            )  # fmt: skip
        if in_range or a.dtype.element_ty == tl.float16:
            result *= tl.load(column_scales + column, column < columns)[None, :]
        finish(
            result, out, bias, residual, (line + row + lanes(1)) * columns, live, column,
            column < columns, ACTIVATION, scale, shift,
        )  # fmt: skip

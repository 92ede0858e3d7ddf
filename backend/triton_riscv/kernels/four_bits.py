"""The kernels of products whose weights have four bits. `packing.py` has the format."""

import triton
import triton.language as tl

from .epilogue import finish, lanes, program


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def four_bit_matmul_kernel(
    out, a, values, scales, offsets, bias, residual, rows, columns, groups, a_batch, a_row, a_step,
    ACTIVATION: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    HALF: tl.constexpr = GROUP // 2
    row, k, n = program(0) * BLOCK_M + lanes(BLOCK_M), lanes(GROUP), lanes(BLOCK_N)
    a += program(2) * a_batch + row[:, None] * a_row
    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for group in range(groups):
        at = (program(1) * groups + group) * BLOCK_N
        pairs = tl.load(values + at * HALF + (k % HALF)[:, None] * BLOCK_N + n[None, :])
        value = (pairs >> (k // HALF * 4).to(tl.uint8)[:, None] & 15).to(tl.int8) - 8
        scale, offset = tl.load(scales + at + n), tl.load(offsets + at + n)
        left = tl.load(a + (group * GROUP + k)[None, :] * a_step, (row < rows)[:, None], 0)
        right = value.to(tl.float16) * scale[None, :] + offset[None, :]
        sums = tl.dot(left.to(tl.float16), right, sums)
    starts, column = (program(2) * rows + row) * columns, program(1) * BLOCK_N + n
    finish(sums, out, bias, residual, starts, row < rows, column, column < columns, ACTIVATION)


@triton.jit(
    do_not_specialize=["rows", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def round_rows_kernel(
    digits, notes, a, rows, groups, a_batch, a_row, a_step,
    BLOCK_M: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    """Rounds each group of a row to 8 bits. Its notes are the digits' unit, and their sum."""
    group = program(1) * BLOCK_M + lanes(BLOCK_M)
    live, k = group < groups, group[:, None] * GROUP + lanes(GROUP)[None, :]
    a += program(2) * a_batch + program(0) * a_row
    x = tl.load(a + k * a_step, live[:, None], 0).to(tl.float32)
    unit = tl.maximum(tl.max(tl.abs(x), 1), 1e-30) / 127
    whole = x * (1 / unit)[:, None] + 12582912.0 - 12582912.0  # 1.5 * 2 ** 23 has no fraction
    before = (program(2) * rows + program(0)) * groups
    tl.store(digits + before * GROUP + k, whole.to(tl.int8), live[:, None])
    tl.store(notes + 2 * before + group, unit, live)
    tl.store(notes + 2 * before + groups + group, tl.sum(whole, 1), live)  # a NaN lives on here


@triton.jit(do_not_specialize=["rows", "columns", "groups"])
def four_bit_row_kernel(
    out, digits, notes, values, scales, offsets, bias, residual, rows, columns, groups,
    ACTIVATION: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    """A group's sums fit in 16 bits, of which a vector holds twice as many as of floats."""
    HALF: tl.constexpr = GROUP // 2
    UNROLLED: tl.constexpr = 8
    row, n = program(2) * rows + program(0), lanes(BLOCK_N)
    notes += 2 * row * groups
    sums = tl.zeros((BLOCK_N,), tl.float32)
    for group in range(tl.cast(groups, tl.int64)):
        at = (program(1) * groups + group) * BLOCK_N
        unit, total = tl.load(notes + group), tl.load(notes + groups + group)
        part = tl.zeros((BLOCK_N,), tl.int16) + (total * -8).to(tl.int16)
        for first in range(0, tl.cast(HALF, tl.int64), UNROLLED):
            left = digits + (row * groups + group) * GROUP + first
            right = values + at * HALF + first * BLOCK_N
            for k in tl.static_range(UNROLLED):
                pair = tl.load(right + k * BLOCK_N + n)
                low = tl.load(left + k).to(tl.int16) * (pair & 15).to(tl.int16)
                part += low + tl.load(left + (HALF + k)).to(tl.int16) * (pair >> 4).to(tl.int16)
        scale, offset = tl.load(scales + at + n), tl.load(offsets + at + n)
        sums += (part.to(tl.float32) * scale + total * offset.to(tl.float32)) * unit
    starts, column = row * columns + lanes(1), program(1) * BLOCK_N + n
    finish(
        sums[None, :],
        out,
        bias,
        residual,
        starts,
        lanes(1) == 0,
        column,
        column < columns,
        ACTIVATION,
    )

"""Matrix products: batched, with few rows or many, and with packed or quantised weights."""

from typing import Any

import triton
import triton.language as tl

from .epilogue import check_activation, finish, lanes, program, zero_sums
from .operands import Tensor, blocks, check, check_floats, check_integers, empty, launch, strides
from .packing import Packed
from .tiles import FEW_ROWS, GROUP, PANEL, depth_block, row_block


@triton.jit(
    do_not_specialize=["rows", "columns", "depth", "a_batch", "b_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step", "b_panel", "b_step", "b_column"],
)
def matmul_kernel(
    out, a, b, bias, residual, ends, rows, columns, depth,
    a_batch, a_row, a_step, b_batch, b_panel, b_step, b_column,
    ACTIVATION: tl.constexpr, PACKED: tl.constexpr, WHOLE_STEPS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    row = program(0) * BLOCK_M + lanes(BLOCK_M)
    before = program(2) * rows
    if ends is not None:
        before = tl.maximum(tl.load(ends + program(2) - 1, program(2) > 0, 0), 0).to(tl.int64)
        rows = tl.minimum(tl.load(ends + program(2)), rows) - before
        if program(0) * BLOCK_M >= rows:
            return
        a += before * a_row
    column = program(1) * BLOCK_N + lanes(BLOCK_N)
    a += program(2) * a_batch + row[:, None] * a_row
    b += program(2) * b_batch + program(1) * b_panel + lanes(BLOCK_N)[None, :] * b_column
    if PACKED:
        b_step = BLOCK_N
    sums = zero_sums(out, BLOCK_M, BLOCK_N)
    for first in range(0, depth, BLOCK_K):
        k = first + lanes(BLOCK_K)
        live_left, live_right = (row < rows)[:, None], (column < columns)[None, :]
        if not WHOLE_STEPS:
            live_left &= (k < depth)[None, :]
            live_right &= (k < depth)[:, None]
        left = tl.load(a + k[None, :] * a_step, live_left, 0)
        right = tl.load(b + k[:, None] * b_step, live_right, 0)
        sums = tl.dot(left.to(right.dtype), right, sums, out_dtype=sums.dtype)
    starts = (before + row) * columns
    finish(sums, out, bias, residual, starts, row < rows, column, column < columns, ACTIVATION)


@triton.jit(
    do_not_specialize=["rows", "columns", "groups", "a_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step"],
)
def quantised_matmul_kernel(
    out, a, values, scales, offsets, bias, residual, rows, columns, groups, a_batch, a_row, a_step,
    ACTIVATION: tl.constexpr, SCALE_SUMS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    """With few rows it is cheaper to scale a group's sums than its weights."""
    row = program(0) * BLOCK_M + lanes(BLOCK_M)
    column = program(1) * BLOCK_N + lanes(BLOCK_N)
    live = (row < rows)[:, None]
    a += program(2) * a_batch + row[:, None] * a_row
    STORED: tl.constexpr = GROUP if offsets is None else GROUP // 2
    k = lanes(STORED)
    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for group in range(groups):
        at = (program(1) * groups + group) * BLOCK_N
        scale = tl.load(scales + at + lanes(BLOCK_N))[None, :]
        stored = tl.load(values + at * STORED + k[:, None] * BLOCK_N + lanes(BLOCK_N)[None, :])
        left = tl.load(a + (group * GROUP + k)[None, :] * a_step, live, 0).to(tl.float16)
        if offsets is None:
            if SCALE_SUMS:
                sums += tl.dot(left, stored.to(tl.float16)) * scale
            else:
                sums = tl.dot(left, stored.to(tl.float16) * scale, sums)
        else:
            offset = tl.load(offsets + at + lanes(BLOCK_N))[None, :]
            later = tl.load(a + (group * GROUP + STORED + k)[None, :] * a_step, live, 0)
            later = later.to(tl.float16)
            low, high = (stored & 15).to(tl.float16), (stored >> 4).to(tl.float16)
            if SCALE_SUMS:
                sums += tl.dot(later, high, tl.dot(left, low)) * scale
                sums += tl.sum(left.to(tl.float32) + later.to(tl.float32), 1)[:, None] * offset
            else:
                sums = tl.dot(left, low * scale + offset, sums)
                sums = tl.dot(later, high * scale + offset, sums)
    starts = (program(2) * rows + row) * columns
    finish(sums, out, bias, residual, starts, row < rows, column, column < columns, ACTIVATION)


def matmul(
    a: Tensor,
    b: Tensor | Packed,
    *,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Returns `activation(a @ b + bias + residual)`, summed in float32 or float64.

    `a` is [rows, depth] or [batch, rows, depth], and `b` has a batch only if `a` has. Both may have
    any strides. `a` is rounded to the type of `b`, or to float16 if `b` is quantised.
    """
    if len(a.shape) not in (2, 3):
        raise ValueError(f"a has the shape {tuple(a.shape)}, but must have two or three axes")
    *batch, rows, depth = a.shape
    columns = b.columns if isinstance(b, Packed) else b.shape[-1]
    out = empty(a, *batch, rows, columns) if out is None else out
    check_floats(a=a, out=out)
    check("out", out, (*batch, rows, columns))
    check("residual", residual, out.shape)
    check("bias", bias, (columns,))
    check_activation(activation)

    a_batch, a_row, a_step = (0, *strides(a))[-3:]
    block = row_block(rows)
    grid = (blocks(rows, block), blocks(columns, PANEL), *batch)
    shared: dict[str, Any] = {
        "out": out,
        "a": a,
        "bias": bias,
        "residual": residual,
        "ACTIVATION": activation,
        "rows": rows,
        "columns": columns,
        "BLOCK_M": block,
        "BLOCK_N": PANEL,
        "a_batch": a_batch,
        "a_row": a_row,
        "a_step": a_step,
    }
    if isinstance(b, Packed) and b.scales is not None:
        _check_quantised(b, depth)
        launch(
            quantised_matmul_kernel, grid, **shared,
            values=b.values, scales=b.scales, offsets=b.offsets,
            groups=depth // GROUP, GROUP=GROUP, SCALE_SUMS=block <= FEW_ROWS,
        )  # fmt: skip
        return out

    launch(matmul_kernel, grid, **shared, ends=None, **_float_weights(b, batch, depth))
    return out


def grouped_matmul(a: Tensor, b: Tensor | Packed, ends: Tensor) -> Tensor:
    """Multiplies the rows of `a` from `ends[i - 1]` to before `ends[i]` by `b[i]`.

    Rows after the last end are not written.
    """
    check("a", a, (None, None), dense=False)
    check("ends", ends, (None,))
    check_floats(a=a)
    check_integers(ends=ends)
    (rows, depth), (a_row, a_step) = a.shape, strides(a)
    columns = b.columns if isinstance(b, Packed) else b.shape[-1]
    out, block = empty(a, rows, columns), row_block(rows)
    launch(
        matmul_kernel, (blocks(rows, block), blocks(columns, PANEL), ends.shape[0]),
        out=out, a=a, bias=None, residual=None, ends=ends, rows=rows, columns=columns,
        a_batch=0, a_row=a_row, a_step=a_step, **_float_weights(b, [ends.shape[0]], depth),
        ACTIVATION=None, BLOCK_M=block, BLOCK_N=PANEL,
    )  # fmt: skip
    return out


def _float_weights(b: Tensor | Packed, batch: list[Any], depth: Any) -> dict[str, Any]:
    values, steps = right_operand(b, batch, depth)
    step, whole = depth_block(depth)
    return {
        **dict(zip(("b_batch", "b_panel", "b_step", "b_column"), steps, strict=True)),
        "b": values,
        "depth": depth,
        "PACKED": isinstance(b, Packed),
        "BLOCK_K": step,
        "WHOLE_STEPS": whole,
    }


def right_operand(
    b: Tensor | Packed, batch: list[Any], depth: Any
) -> tuple[Tensor, tuple[Any, ...]]:
    """Returns the floats, and their strides by batch, panel, row and column."""
    if isinstance(b, Packed):
        check_floats(b=b.values)
        own_batch = batch if len(b.values.shape) > 3 else []
        check("b's values", b.values, (*own_batch, blocks(b.columns, PANEL), depth, PANEL))
        size = depth * PANEL
        return b.values, (size * b.values.shape[-3] if own_batch else 0, size, PANEL, 1)
    check_floats(b=b)
    check("b", b, (*(batch if len(b.shape) > 2 else []), depth, None), dense=False)
    by_batch, by_row, by_column = (0, *strides(b))[-3:]
    return b, (by_batch, by_column * PANEL, by_row, by_column)


def _check_quantised(b: Packed, depth: Any) -> None:
    panels = blocks(b.columns, PANEL)
    if depth % GROUP:
        raise ValueError(f"a has {depth} columns, but quantised weights need a multiple of {GROUP}")
    check("b's values", b.values, (panels, depth if b.offsets is None else depth // 2, PANEL))
    check("b's scales", b.scales, (panels, depth // GROUP, PANEL))
    check("b's offsets", b.offsets, (panels, depth // GROUP, PANEL))

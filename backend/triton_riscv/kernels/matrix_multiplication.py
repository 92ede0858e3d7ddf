"""Matrix products: batched, with few rows or many, and with packed or quantised weights."""

from typing import Any

import triton
import triton.language as tl

from .block_matmul import block_matmul_kernel
from .block_rows import block_row_kernel, quantise_rows_kernel
from .epilogue import epilogue_arguments, finish, in_panels, lanes, multiply, program, zero_sums
from .float16_rows import UNSCALED, rows_left, scale_rows
from .integer_rows import LONGEST_ROW
from .operands import (
    Extent,
    Tensor,
    blocks,
    check,
    check_floats,
    check_integers,
    element,
    empty,
    launch,
    strides,
)
from .packing import Packed
from .tiles import (
    DEPTH,
    FEW_ROWS,
    GROUP,
    LONG_SPAN,
    PANEL,
    ROWS,
    depth_block,
    integer_blocks,
    product_rows,
    row_block,
)

_SHORT_STEP, _PANEL = tl.constexpr(DEPTH), tl.constexpr(PANEL)


@triton.jit
def _sum_products(
    sums, a, b, scales, live_rows, live_columns, depth, a_step, b_step,
    WHOLE_STEPS: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    """`a` points at the start of each row, and `b` of each column."""
    IN_HALVES: tl.constexpr = a.dtype.element_ty == tl.float16
    SCALED: tl.constexpr = scales is not None and not (IN_HALVES or sums.dtype.is_int())
    # The compiler cannot cut a step short where a scaled weight is masked, so none is long.
    STEP: tl.constexpr = min(BLOCK_K, _SHORT_STEP) if SCALED else BLOCK_K
    for first in range(0, depth, STEP):
        k = first + lanes(STEP)
        live_left, live_right = live_rows[:, None], live_columns[None, :]
        if not WHOLE_STEPS:
            live_left &= (k < depth)[None, :]
            live_right &= (k < depth)[:, None]
        left = tl.load(a[:, None] + k[None, :] * a_step, live_left, 0)
        right = tl.load(b[None, :] + k[:, None] * b_step, live_right, 0)
        if SCALED:  # unscaled sums of a wider type could overflow
            right = right.to(sums.dtype) * scales[None, :]
        elif scales is not None and IN_HALVES:
            right = right.to(tl.float16)
        sums = multiply(left, right, sums)
    return sums


@triton.jit(
    do_not_specialize=["rows", "columns", "depth", "a_batch", "b_batch"],
    do_not_specialize_on_alignment=["a_row", "a_step", "b_panel", "b_step", "b_column"],
)
def matmul_kernel(
    out, a, narrowed, units, b, scales, bias, scale, shift, residual, ends, rows, columns, depth,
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
    live_rows, live_columns = row < rows, column < columns
    starts = (before + row) * columns
    b += program(2) * b_batch
    if PACKED:
        b, b_step = b + in_panels(program(1), b_panel, BLOCK_N), _PANEL
    else:
        b += column * b_column
    if scales is not None:
        scales = tl.load(scales + column, live_columns)
    if narrowed is not None:
        unit = tl.load(units + before + row, live_rows, 0)
        if tl.max(unit) > 0:
            scaled = _sum_products(
                zero_sums(narrowed, BLOCK_M, BLOCK_N), narrowed + (before + row) * depth, b,
                scales, live_rows, live_columns, depth, 1, b_step, WHOLE_STEPS, BLOCK_K,
            )  # fmt: skip
            finish(
                scaled * unit[:, None] * scales[None, :], out, bias, residual, starts,
                live_rows, column, live_columns, ACTIVATION, scale, shift, wanted=unit > 0,
            )  # fmt: skip
        is_left, end = rows_left(unit, row, live_rows)
        if end == 0:
            return
        live_rows = row < end
    else:
        is_left = None
    sums = _sum_products(
        zero_sums(out, BLOCK_M, BLOCK_N), a + program(2) * a_batch + row * a_row, b, scales,
        live_rows, live_columns, depth, a_step, b_step, WHOLE_STEPS, BLOCK_K,
    )  # fmt: skip
    if scales is not None and a.dtype.element_ty == tl.float16:
        sums *= scales[None, :]
    finish(
        sums, out, bias, residual, starts, live_rows, column, live_columns, ACTIVATION, scale,
        shift, wanted=is_left,
    )  # fmt: skip


def matmul(
    a: Tensor,
    b: Tensor | Packed,
    *,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
    integers: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Returns `activation((a @ b + bias) * scale + shift + residual)`.

    `a` is [rows, depth] or [batch, rows, depth], and `b` has a batch only if `a` has. Both may have
    any strides. Sums are float32 or float64. If `b` is quantised, `a` may be rounded to the digits
    of float16, or to 8 bits if it has few rows and `b` four bits. With `integers`, many rows are
    rounded to 16-bit integers for weights of 8 or 4 bits, so that a matrix unit can take them.
    """
    if len(a.shape) not in (2, 3):
        raise ValueError(f"a has the shape {tuple(a.shape)}, but must have two or three axes")
    *batch, rows, depth = a.shape
    columns = b.columns if isinstance(b, Packed) else b.shape[-1]
    out = empty(a, *batch, rows, columns) if out is None else out
    check_floats(a=a, out=out)
    check("out", out, (*batch, rows, columns))

    a_batch, a_row, a_step = (0, *strides(a))[-3:]
    integers = integers and _suits_integers(a, b)
    if integers:
        block, width, step = integer_blocks(rows, columns, depth, left_bytes=2)
    else:
        block, width = product_rows(rows, blocks(columns, PANEL)), PANEL
    grid = (blocks(rows, block), blocks(columns, width), *batch)
    shared: dict[str, Any] = {
        **epilogue_arguments(out, bias, scale, shift, residual, activation),
        "a": a,
        "rows": rows,
        "columns": columns,
        "BLOCK_M": block,
        "BLOCK_N": width,
        "a_batch": a_batch,
        "a_row": a_row,
        "a_step": a_step,
    }
    if isinstance(b, Packed) and b.column_scales is not None:
        _block_matmul(b, depth, grid, shared, step if integers else None)
        return out
    right = _right_arguments(b, batch, depth, block)
    if integers:
        right |= {"BLOCK_K": step, "WHOLE_STEPS": depth % step == 0}
    left = UNSCALED if right["scales"] is None else scale_rows(a, integers=integers)
    launch(matmul_kernel, grid, **shared, **left, **right, ends=None)
    return out


def _is_rounded_once(b: Tensor | Packed) -> bool:
    """GGUF's blocks, whose weights have more digits than a byte or float16 and must keep them."""
    if not isinstance(b, Packed) or b.column_scales is None or b.scales is None:
        return False
    return b.offsets is None and element(b.scales) == "float16"


def _suits_integers(a: Tensor, b: Tensor | Packed) -> bool:
    """A few rows wait for their weights, whatever multiplies them."""
    *_, rows, depth = a.shape
    has_bytes = isinstance(b, Packed) and element(b.values).endswith("int8")
    has_bytes = has_bytes and not _is_rounded_once(b)
    is_short = isinstance(depth, int) and depth <= LONGEST_ROW
    return has_bytes and is_short and row_block(rows) > FEW_ROWS and element(a) != "float64"


def integer_matmul(a: Tensor, b: Tensor) -> Tensor:
    """Returns `a @ b` as int32, for int8, uint8 or int16 in any mix. Sums wrap.

    `a` is [rows, depth] or [batch, rows, depth], and `b` has a batch only if `a` has.
    """
    for name, tensor in ("a", a), ("b", b):
        if element(tensor) not in ("int8", "uint8", "int16"):
            raise TypeError(f"{name} must hold int8, uint8 or int16, not {element(tensor)}")
    if len(a.shape) not in (2, 3):
        raise ValueError(f"a has the shape {tuple(a.shape)}, but must have two or three axes")
    *batch, rows, depth = a.shape
    _, (b_batch, _, b_step, b_column) = right_operand(b, batch, depth)
    columns, (a_batch, a_row, a_step) = b.shape[-1], (0, *strides(a))[-3:]
    out = empty(a, *batch, rows, columns, dtype="int32")
    block, width, step = integer_blocks(rows, columns, depth)
    launch(
        matmul_kernel, (blocks(rows, block), blocks(columns, width), *batch),
        **epilogue_arguments(out), **UNSCALED, a=a, b=b, scales=None, ends=None, rows=rows,
        columns=columns, depth=depth, a_batch=a_batch, a_row=a_row, a_step=a_step, b_batch=b_batch,
        b_panel=0, b_step=b_step, b_column=b_column, PACKED=False, WHOLE_STEPS=False,
        BLOCK_M=block, BLOCK_N=width, BLOCK_K=step,
    )  # fmt: skip
    return out


def _block_matmul(
    b: Packed, depth: Extent, grid: tuple[Extent, ...], shared: dict[str, Any], step: int | None
) -> None:
    """With a `step` along the sum, it is in integers."""
    if depth % GROUP:
        raise ValueError(f"a has {depth} columns, but scales for groups need a multiple of {GROUP}")
    groups, panels, batch = depth // GROUP, blocks(b.columns, PANEL), grid[2:]
    in_bytes = element(b.values) == "int8"
    check("b's values", b.values, (panels, depth if in_bytes else depth // 2, PANEL))
    span = 1 if b.scales is None or b.scales.shape[1] == groups else LONG_SPAN
    check("b's scales", b.scales, (panels, blocks(groups, span), PANEL))
    check("b's offsets", b.offsets, (panels, blocks(groups, span), PANEL))
    check("b's column_scales", b.column_scales, (panels, 1, PANEL))
    weights = {name: getattr(b, name) for name in ("values", "scales", "offsets", "column_scales")}
    weights["SPAN"] = span
    sizes = {"groups": groups, "GROUP": GROUP}
    a, rows = shared["a"], shared["rows"]
    if shared["BLOCK_M"] > FEW_ROWS or element(a) == "float64":
        left = UNSCALED if _is_rounded_once(b) else scale_rows(a, integers=step is not None)
        launch(block_matmul_kernel, grid, **shared, **left, **weights, **sizes, BLOCK_K=step)
        return
    rounded = {
        "rounded": empty(a, *batch, rows, depth, dtype="int8"),
        "group_totals": empty(a, *batch, rows, 2, groups, dtype="float32"),
    }
    left = {name: shared[name] for name in ("a", "a_batch", "a_row", "a_step")}
    launch(
        quantise_rows_kernel, (rows, blocks(groups, ROWS), *batch),
        **rounded, **left, **sizes, rows=rows, BLOCK_M=ROWS,
    )  # fmt: skip
    shared["BLOCK_M"] = block = 1 if isinstance(rows, int) and rows == 1 else FEW_ROWS
    grid = (blocks(rows, block), panels, *batch)
    launch(block_row_kernel, grid, **shared, **rounded, **weights, **sizes)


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
        **epilogue_arguments(out), **UNSCALED, a=a, ends=ends, rows=rows, columns=columns,
        a_batch=0, a_row=a_row, a_step=a_step, **_right_arguments(b, [ends.shape[0]], depth, block),
        BLOCK_M=block, BLOCK_N=PANEL,
    )  # fmt: skip
    return out


def _right_arguments(
    b: Tensor | Packed, batch: list[Extent], depth: Extent, block: int
) -> dict[str, object]:
    scales = b.scales if isinstance(b, Packed) else None
    values, steps = right_operand(b, batch, depth)
    if scales is None:
        check_floats(b=values)
    elif isinstance(b, Packed):
        check("b's scales", scales, (blocks(b.columns, PANEL), 1, PANEL))
    step, whole = depth_block(depth, block)
    return {
        **dict(zip(("b_batch", "b_panel", "b_step", "b_column"), steps, strict=True)),
        "b": values,
        "scales": scales,
        "depth": depth,
        "PACKED": isinstance(b, Packed),
        "BLOCK_K": step,
        "WHOLE_STEPS": whole,
    }


def right_operand(
    b: Tensor | Packed, batch: list[Extent], depth: Extent
) -> tuple[Tensor, tuple[Extent, ...]]:
    """Returns the values, and their strides by batch, panel, row and column."""
    if isinstance(b, Packed):
        own_batch = batch if len(b.values.shape) > 3 else []
        check("b's values", b.values, (*own_batch, blocks(b.columns, PANEL), depth, PANEL))
        size = depth * PANEL
        return b.values, (size * b.values.shape[-3] if own_batch else 0, size, PANEL, 1)
    check("b", b, (*(batch if len(b.shape) > 2 else []), depth, None), dense=False)
    by_batch, by_row, by_column = (0, *strides(b))[-3:]
    return b, (by_batch, by_column * PANEL, by_row, by_column)

"""The one piece of the peers' work that is in neither the yardstick nor the field set."""
# Triton reads a kernel's annotations as its own types.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import triton
import triton.language as tl

from ..problem import Problem, double, normal, unwritten


@triton.jit
def gemv_transposed_kernel(a, x, out, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    col = tl.program_id(0) * BC + tl.arange(0, BC)
    total = tl.zeros((BC,), tl.float32)
    for first in range(0, rows, BR):
        row = first + tl.arange(0, BR)
        inside = (row[:, None] < rows) & (col[None, :] < cols)
        tile = tl.load(a + row[:, None] * cols + col[None, :], mask=inside, other=0.0)
        total += tl.sum(tile * tl.load(x + row, mask=row < rows, other=0.0)[:, None], 0)
    tl.store(out + col, total, mask=col < cols)


def gemv_transposed(rows: int, cols: int, block_rows: int, block_cols: int) -> Problem:
    a, x = normal(0, rows, cols), normal(1, rows)
    return Problem(
        gemv_transposed_kernel,
        (triton.cdiv(cols, block_cols),),
        (a, x, unwritten(cols), rows, cols, block_rows, block_cols),
        expected=lambda: double(x) @ double(a),
        rtol=1e-5,
        atol=2e-4,
    )

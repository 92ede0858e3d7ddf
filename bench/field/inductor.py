"""The field set's kernels in Inductor's manner: inputs, launch, right answer and floor."""

import numpy as np
from triton import cdiv

from ..problem import Array, Problem, aligned, double, normal, uniform, unwritten
from . import inductor_kernels as kernels


def batch_norm(batch: int, c: int, side: int, block: int) -> Problem:
    x, mean = normal(0, batch, c, side, side), normal(1, c, 1, 1)
    variance = aligned(uniform(2, c, 1, 1) + 0.5)
    return Problem(
        kernels.batch_norm_kernel,
        (cdiv(x.size, block),),
        (x, mean, variance, unwritten(*x.shape), x.size, c, side * side, block),
        expected=lambda: np.maximum((double(x) - mean) / np.sqrt(double(variance) + 1e-5), 0),
        rtol=1e-5,
        atol=1e-5,
        floor=4 * x.size,
    )


def max_pool(side: int, c: int, block: int) -> Problem:
    x, out = normal(0, side, side, c), unwritten(side // 2, side // 2, c)

    def expected() -> Array:
        padded = np.pad(x, ((1, 0), (1, 0), (0, 0)), constant_values=-np.inf)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
        return np.asarray(windows[::2, ::2].max(axis=(3, 4)))

    return Problem(
        kernels.pool_kernel,
        (cdiv(out.size, block),),
        (x, out, out.size, side, c, block),
        expected,
        floor=18 * out.size,
    )


def split_heads(tokens: int, heads: int, d: int, block: int) -> Problem:
    x, bias = normal(0, tokens, heads, d), normal(1, heads, d)
    return Problem(
        kernels.heads_kernel,
        (cdiv(x.size, block),),
        (x, bias, unwritten(heads, tokens, d), x.size, tokens, heads, d, block),
        expected=lambda: (x + bias).swapaxes(0, 1),
        floor=4 * x.size,
    )


def welford(rows: int, cols: int, block_rows: int, block_cols: int) -> Problem:
    x = normal(0, rows, cols)
    return Problem(
        kernels.welford_kernel,
        (rows // block_rows,),
        (x, unwritten(rows), cols, block_rows, block_cols),
        expected=lambda: double(x).var(axis=1),
        rtol=1e-5,
        floor=14 * rows * cols,  # its division counts for 8
    )

"""The field set's products: inputs, launch, right answer and floor."""

from typing import Any

import numpy as np
from triton import cdiv

from ..problem import (
    BFLOAT16,
    Array,
    Problem,
    Sizes,
    aligned,
    double,
    integers,
    normal,
    uniform,
    unwritten,
)
from . import product_kernels as kernels


def _linear(shape: Sizes, tile: Sizes, dtype: Any, floor: float) -> Problem:
    m, n, k = shape
    x, w = normal(0, m, k, dtype=dtype), normal(1, n, k, dtype=dtype)
    return Problem(
        kernels.linear_kernel,
        (cdiv(m, tile[0]), cdiv(n, tile[1])),
        (x, w, unwritten(m, n), m, n, k, *tile),
        expected=lambda: double(x) @ double(w).T,
        rtol=1e-4,
        atol=1e-3,
        floor=floor,
    )


def linear_f32(m: int, n: int, k: int, *tile: int) -> Problem:
    return _linear((m, n, k), tile, np.float32, m * n * k)


def linear_bf16(m: int, n: int, k: int, *tile: int) -> Problem:
    return _linear((m, n, k), tile, BFLOAT16, m * n * k)


def linear_ragged_f16(m: int, n: int, k: int, *tile: int) -> Problem:
    return _linear((m, n, k), tile, np.float16, m * n * k)


def linear_one_token(m: int, n: int, k: int, *tile: int) -> Problem:
    return _linear((m, n, k), tile, np.float16, (m + 0.5) * n * k)


def int4_one_token(m: int, n: int, k: int, rows: int, cols: int, group: int) -> Problem:
    x, weights = normal(0, m, k, dtype=np.float16), integers(1, 0, 16, k, n, dtype=np.int64)
    scales = uniform(2, k // group, n, dtype=np.float16)
    words = (weights.reshape(k // 8, 8, n) << 4 * np.arange(8)[:, None]).sum(axis=1)
    real = (weights - 8).astype(np.float16) * scales.repeat(group, axis=0)
    return Problem(
        kernels.int4_kernel,
        (n // cols,),
        (x, aligned(words, np.int32), scales, unwritten(m, n), m, n, k, rows, cols, group),
        expected=lambda: double(x) @ double(real),
        rtol=1e-4,
        atol=1e-2,
        floor=(m + 1) * n * k,
    )


def int8_one_token(n: int, k: int, rows: int, depth: int) -> Problem:
    x, w = integers(0, -128, 128, k, dtype=np.int8), integers(1, -128, 128, n, k, dtype=np.int8)
    scales = uniform(2, n)
    return Problem(
        kernels.int8_rows_kernel,
        (n // rows,),
        (x, w, scales, unwritten(n), k, rows, depth),
        expected=lambda: double(w) @ double(x) * scales,
        rtol=1e-6,
        floor=1.25 * n * k,
    )


def split_k(m: int, n: int, k: int, splits: int, block: int) -> Problem:
    a, b = normal(0, m, k), normal(1, k, n)
    return Problem(
        kernels.split_k_kernel,
        (m // block, n // block, splits),
        (a, b, unwritten(m, n), n, k, splits, block),
        expected=lambda: double(a) @ double(b),
        rtol=1e-4,
        atol=1e-3,
        floor=m * n * k,
        accumulates=True,
    )


def convolved(x: Array, w: Array) -> Array:
    """3 x 3 with padding 1. `x` is (down, right, channel), and `w` (3, 3, channel, filter)."""
    padded = np.pad(double(x), ((1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
    return np.tensordot(windows, double(w), axes=((3, 4, 2), (0, 1, 2)))


def conv_3x3(side: int, c: int, pixels: int, depth: int) -> Problem:
    x, w = normal(0, side, side, c), normal(1, 3, 3, c, c)
    return Problem(
        kernels.conv_kernel,
        (cdiv(side * side, pixels),),
        (x, w, unwritten(side, side, c), side, c, pixels, depth),
        expected=lambda: np.maximum(convolved(x, w), 0),
        rtol=1e-4,
        atol=1e-3,
        floor=9 * side * side * c * c,
    )

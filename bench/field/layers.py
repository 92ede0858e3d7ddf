"""The field set's other layers: inputs, launch, right answer and floor."""

import numpy as np

from ..problem import BFLOAT16, Array, Problem, aligned, double, integers, normal, unwritten
from . import EXP
from . import layer_kernels as kernels


def rope(tokens: int, heads: int, d: int, block_heads: int) -> Problem:
    x, angle = normal(0, tokens, heads, d), normal(1, tokens, 1, d // 2)
    cos, sin = aligned(np.cos(angle)), aligned(np.sin(angle))
    return Problem(
        kernels.rope_kernel,
        (tokens,),
        (x, cos, sin, unwritten(tokens, heads, d), heads, block_heads, d // 2),
        expected=lambda: (double(x).view(np.complex128) * (cos + 1j * sin)).view(np.float64),
        rtol=1e-5,
        atol=1e-5,
        floor=5 * tokens * heads * d,
    )


def rms_norm_bf16(rows: int, cols: int, block: int) -> Problem:
    x, residual = (normal(seed, rows, cols, dtype=BFLOAT16) for seed in range(2))
    w = normal(2, cols, dtype=BFLOAT16)

    def expected() -> Array:
        total = double(x) + double(residual)
        mean_square = (total * total).mean(axis=1, keepdims=True)
        return np.asarray(total / np.sqrt(mean_square + 1e-5) * double(w))

    return Problem(
        kernels.rms_kernel,
        (rows,),
        (x, residual, w, unwritten(rows, cols, dtype=BFLOAT16), cols, block),
        expected,
        rtol=2e-2,
        floor=11 * rows * cols,  # five of them convert
    )


def cross_entropy(rows: int, words: int, block: int) -> Problem:
    logits, labels = normal(0, rows, words), integers(1, 0, words, rows, dtype=np.int64)
    return Problem(
        kernels.entropy_kernel,
        (rows,),
        (logits, labels, unwritten(rows), words, block),
        expected=lambda: np.log(np.exp(double(logits)).sum(axis=1)) - logits[range(rows), labels],
        rtol=1e-5,
        floor=(4 + EXP) * rows * words,
    )


def quantise(groups: int, size: int, block: int) -> Problem:
    x = normal(0, groups, size)
    return Problem(
        kernels.quantise_kernel,
        (groups // block,),
        (x, unwritten(groups), unwritten(groups, size, dtype=np.int8), size, block),
        expected=lambda: np.rint(x / (np.abs(x).max(axis=1, keepdims=True) / np.float32(127))),
        floor=6 * groups * size,
    )


def top_k(tokens: int, experts: int, k: int, block: int) -> Problem:
    scores = normal(0, tokens, experts)
    return Problem(
        kernels.route_kernel,
        (tokens // block,),
        (scores, unwritten(tokens, k), experts, k, block),
        expected=lambda: -np.sort(-scores)[:, :k],
        floor=tokens * experts * 2 * k,  # insertion, across tokens
    )


def sort(rows: int, n: int) -> Problem:
    x = normal(0, rows, n)
    return Problem(
        kernels.sort_kernel,
        (rows,),
        (x, unwritten(rows, n), n),
        expected=lambda: np.sort(x),
        floor=3 * rows * n * n.bit_length() * (n.bit_length() - 1) / 2,
    )


def scatter_add(count: int, cols: int, entries: int, block: int) -> Problem:
    grad, tokens = normal(0, count, cols), integers(1, 0, entries, count, dtype=np.int64)
    return Problem(
        kernels.scatter_add_kernel,
        (count,),
        (grad, tokens, unwritten(entries, cols), cols, block),
        expected=lambda: (np.arange(entries)[:, None] == tokens) @ double(grad),
        rtol=1e-5,
        atol=1e-5,
        floor=4 * count * cols,
        accumulates=True,
    )

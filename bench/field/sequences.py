"""The field set's attention, recurrences and scans: inputs, launch, right answer and floor."""

import numpy as np
from triton import cdiv

from ..problem import Array, Problem, aligned, double, normal, row_softmax, uniform, unwritten
from . import EXP
from . import sequence_kernels as kernels


def causal_attention(length: int, d: int, block: int) -> Problem:
    q, k, v = (normal(seed, length, d, dtype=np.float16) for seed in range(3))

    def expected() -> Array:
        scores = np.where(np.tri(length), double(q) @ double(k).T / d**0.5, -np.inf)
        return row_softmax(scores) @ double(v)

    return Problem(
        kernels.causal_kernel,
        (length // block,),
        (q, k, v, unwritten(length, d, dtype=np.float16), length, d, block),
        expected,
        rtol=1e-2,
        atol=3e-3,
        floor=length * (length + block) / 2 * (2 * d + EXP + 3),
    )


def paged_attention(length: int, heads: int, d: int, page: int) -> Problem:
    pages = aligned(np.random.default_rng(0).permutation(cdiv(length, page)), np.int32)
    q = normal(1, heads, d, dtype=np.float16)
    k, v = (normal(seed, len(pages), page, heads, d, dtype=np.float16) for seed in (2, 3))

    def expected() -> Array:
        keys, values = (double(x[pages]).reshape(-1, heads, d)[:length] for x in (k, v))
        weights = row_softmax(np.einsum("hd,thd->ht", double(q), keys) / d**0.5)
        return np.asarray(np.einsum("ht,thd->hd", weights, values))

    return Problem(
        kernels.paged_kernel,
        (heads,),
        (q, k, v, pages, unwritten(heads, d), length, heads, d, page),
        expected,
        rtol=1e-4,
        atol=1e-5,
        floor=length * heads * (3 * d + EXP),
    )


def recurrent_attention(length: int, dk: int, dv: int) -> Problem:
    q, k, v = normal(0, length, dk), normal(1, length, dk), normal(2, length, dv)
    decay = uniform(3, length, dk)

    def expected() -> Array:
        state, rows = np.zeros((dk, dv)), []
        for t in range(length):
            state = state * decay[t, :, None] + np.outer(double(k[t]), v[t])
            rows.append(q[t] @ state)
        return np.stack(rows)

    return Problem(
        kernels.recurrent_kernel,
        (1,),
        (q, k, v, decay, unwritten(length, dv), length, dk, dv),
        expected,
        rtol=1e-4,
        atol=1e-4,
        floor=3 * length * dk * dv,
    )


def cumsum(rows: int, cols: int, block: int) -> Problem:
    x = uniform(0, rows, cols)
    return Problem(
        kernels.cumsum_kernel,
        (rows,),
        (x, unwritten(rows, cols), cols, block),
        expected=lambda: double(x).cumsum(axis=1),
        rtol=1e-5,
        floor=8 * rows * cols,  # three steps of slide and add
    )

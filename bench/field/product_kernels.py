"""Products of matrices, as model libraries write them."""

import triton
import triton.language as tl


@triton.jit
def linear_kernel(x, w, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The weight is (n, k), as torch.nn.Linear keeps it."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    xs = x + rows[:, None] * k + depth[None, :]
    ws = w + cols[None, :] * k + depth[:, None]
    total = tl.zeros((BM, BN), tl.float32)
    for first in range(0, k, BK):
        a = tl.load(xs, mask=(rows[:, None] < m) & (depth[None, :] < k - first), other=0.0)
        b = tl.load(ws, mask=(cols[None, :] < n) & (depth[:, None] < k - first), other=0.0)
        total = tl.dot(a, b, total)
        xs += BK
        ws += BK
    inside = (rows[:, None] < m) & (cols[None, :] < n)
    tl.store(out + rows[:, None] * n + cols[None, :], total, mask=inside)


@triton.jit
def int4_kernel(
    x, packed, scales, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Eight 4-bit weights along k share a word, and BK of them a scale."""
    rows = tl.arange(0, BM)
    cols = tl.program_id(0) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    xs = x + rows[:, None] * k + depth[None, :]
    words = packed + (depth[:, None] // 8) * n + cols[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for group in range(k // BK):
        weights = (tl.load(words) >> (depth[:, None] % 8 * 4)) & 15
        scale = tl.load(scales + group * n + cols)
        a = tl.load(xs, mask=rows[:, None] < m, other=0.0)
        total += tl.dot(a, (weights - 8).to(tl.float16) * scale[None, :])
        xs += BK
        words += BK // 8 * n
    tl.store(out + rows[:, None] * n + cols[None, :], total, mask=rows[:, None] < m)


@triton.jit
def int8_rows_kernel(x, w, scales, out, k, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros((BN, BK), tl.int32)
    for first in range(0, k, BK):
        depth = first + tl.arange(0, BK)
        a = tl.load(x + depth, mask=depth < k, other=0)
        b = tl.load(w + rows[:, None] * k + depth[None, :], mask=depth[None, :] < k, other=0)
        total += a.to(tl.int32)[None, :] * b.to(tl.int32)
    tl.store(out + rows, tl.sum(total, 1) * tl.load(scales + rows))


@triton.jit
def split_k_kernel(a, b, out, n, k, SPLIT: tl.constexpr, B: tl.constexpr):
    rows = tl.program_id(0) * B + tl.arange(0, B)
    cols = tl.program_id(1) * B + tl.arange(0, B)
    total = tl.zeros((B, B), tl.float32)
    for first in range(tl.program_id(2) * B, k, SPLIT * B):
        depth = first + tl.arange(0, B)
        left = tl.load(a + rows[:, None] * k + depth[None, :])
        total += tl.dot(left, tl.load(b + depth[:, None] * n + cols[None, :]))
    tl.atomic_add(out + rows[:, None] * n + cols[None, :], total)


@triton.jit
def conv_kernel(x, w, out, SIDE: tl.constexpr, C: tl.constexpr, BM: tl.constexpr, BK: tl.constexpr):
    """3 x 3 with padding 1, channels last, as a product whose left operand is gathered."""
    pixel = tl.program_id(0) * BM + tl.arange(0, BM)
    filters = tl.arange(0, C)
    total = tl.zeros((BM, C), tl.float32)
    for step in range(9 * (C // BK)):
        tap = step // (C // BK)
        channel = step % (C // BK) * BK + tl.arange(0, BK)
        down, right = pixel // SIDE + tap // 3 - 1, pixel % SIDE + tap % 3 - 1
        inside = (down >= 0) & (down < SIDE) & (right >= 0) & (right < SIDE)
        patch = x + ((down * SIDE + right) * C)[:, None] + channel[None, :]
        weights = tl.load(w + (tap * C + channel[:, None]) * C + filters[None, :])
        total += tl.dot(tl.load(patch, mask=inside[:, None], other=0.0), weights)
    where = out + pixel[:, None] * C + filters[None, :]
    tl.store(where, tl.maximum(total, 0.0), mask=pixel[:, None] < SIDE * SIDE)

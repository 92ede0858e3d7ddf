"""Attention, recurrences and scans, as model libraries write them."""

import triton
import triton.language as tl


@triton.jit
def causal_kernel(q, k, v, out, length, D: tl.constexpr, B: tl.constexpr):
    rows = tl.program_id(0) * B + tl.arange(0, B)
    d = tl.arange(0, D)
    query = tl.load(q + rows[:, None] * D + d[None, :])
    top, weight = tl.full((B,), float("-inf"), tl.float32), tl.zeros((B,), tl.float32)
    total = tl.zeros((B, D), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * B, B):
        cols = first + tl.arange(0, B)
        keys = tl.load(k + cols[:, None] * D + d[None, :])
        score = tl.dot(query, tl.trans(keys)) * (1.44269504 / D**0.5)
        score = tl.where(rows[:, None] >= cols[None, :], score, -1e6)
        new_top = tl.maximum(top, tl.max(score, 1))
        p, fade = tl.exp2(score - new_top[:, None]), tl.exp2(top - new_top)
        weight = weight * fade + tl.sum(p, 1)
        values = tl.load(v + cols[:, None] * D + d[None, :])
        total = tl.dot(p.to(tl.float16), values, total * fade[:, None])
        top = new_top
    tl.store(out + rows[:, None] * D + d[None, :], (total / weight[:, None]).to(tl.float16))


@triton.jit
def paged_kernel(q, k, v, pages, out, length, heads, D: tl.constexpr, PAGE: tl.constexpr):
    head = tl.program_id(0)
    d, slot = tl.arange(0, D), tl.arange(0, PAGE)
    query = tl.load(q + head * D + d).to(tl.float32) / D**0.5
    top, weight, total = float("-inf"), 0.0, tl.zeros((D,), tl.float32)
    for page in range(tl.cdiv(length, PAGE)):
        inside = page * PAGE + slot < length
        token = tl.load(pages + page) * PAGE + slot
        at = (token[:, None] * heads + head) * D + d[None, :]
        keys = tl.load(k + at, mask=inside[:, None], other=0.0)
        score = tl.where(inside, tl.sum(query[None, :] * keys, 1), float("-inf"))
        new_top = tl.maximum(top, tl.max(score, 0))
        p, fade = tl.exp(score - new_top), tl.exp(top - new_top)
        values = tl.load(v + at, mask=inside[:, None], other=0.0)
        total = total * fade + tl.sum(p[:, None] * values, 0)
        weight = weight * fade + tl.sum(p, 0)
        top = new_top
    tl.store(out + head * D + d, total / weight)


@triton.jit
def recurrent_kernel(q, k, v, decay, out, length, K: tl.constexpr, V: tl.constexpr):
    """Gated linear attention, one token at a time."""
    i, j = tl.arange(0, K), tl.arange(0, V)
    state = tl.zeros((K, V), tl.float32)
    for t in range(length):
        update = tl.load(k + t * K + i)[:, None] * tl.load(v + t * V + j)[None, :]
        state = state * tl.load(decay + t * K + i)[:, None] + update
        tl.store(out + t * V + j, tl.sum(state * tl.load(q + t * K + i)[:, None], 0))


@triton.jit
def cumsum_kernel(x, out, cols, B: tl.constexpr):
    i = tl.arange(0, B)
    at = tl.program_id(0) * cols + i
    tl.store(out + at, tl.cumsum(tl.load(x + at, mask=i < cols, other=0.0), 0), mask=i < cols)

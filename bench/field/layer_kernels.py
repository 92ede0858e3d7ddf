"""What comes around a model's products, as its libraries write it."""

import triton
import triton.language as tl


@triton.jit
def rope_kernel(x, cos, sin, out, heads, H: tl.constexpr, HALF: tl.constexpr):
    """Neighbours are rotated as pairs."""
    token, head, pair = tl.program_id(0), tl.arange(0, H)[:, None], tl.arange(0, HALF)[None, :]
    at = ((token * heads + head) * HALF + pair) * 2
    c, s = tl.load(cos + token * HALF + pair), tl.load(sin + token * HALF + pair)
    even, odd = tl.load(x + at, mask=head < heads), tl.load(x + at + 1, mask=head < heads)
    tl.store(out + at, even * c - odd * s, mask=head < heads)
    tl.store(out + at + 1, even * s + odd * c, mask=head < heads)


@triton.jit
def rms_kernel(x, residual, w, out, cols, B: tl.constexpr):
    i = tl.arange(0, B)
    at = tl.program_id(0) * cols + i
    total = tl.load(x + at, mask=i < cols, other=0.0).to(tl.float32)
    total += tl.load(residual + at, mask=i < cols, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(total * total, 0) / cols + 1e-5)
    tl.store(out + at, (total * scale).to(tl.bfloat16) * tl.load(w + i, mask=i < cols), i < cols)


@triton.jit
def entropy_kernel(logits, labels, out, words, B: tl.constexpr):
    row = logits + tl.program_id(0).to(tl.int64) * words
    top, weight = float("-inf"), 0.0
    for first in range(0, words, B):
        i = first + tl.arange(0, B)
        x = tl.load(row + i, mask=i < words, other=float("-inf"))
        new_top = tl.maximum(top, tl.max(x))
        weight = weight * tl.exp(top - new_top) + tl.sum(tl.exp(x - new_top))
        top = new_top
    wanted = tl.load(row + tl.load(labels + tl.program_id(0)))
    tl.store(out + tl.program_id(0), top + tl.log(weight) - wanted)


@triton.jit
def quantise_kernel(x, scales, out, GROUP: tl.constexpr, B: tl.constexpr):
    group = tl.program_id(0) * B + tl.arange(0, B)
    at = group[:, None] * GROUP + tl.arange(0, GROUP)[None, :]
    values = tl.load(x + at)
    scale = tl.max(tl.abs(values), 1) / 127
    tl.store(scales + group, scale)
    tl.store(out + at, tl.extra.libdevice.rint(values / scale[:, None]).to(tl.int8))


@triton.jit
def route_kernel(scores, out, E: tl.constexpr, K: tl.constexpr, B: tl.constexpr):
    token = tl.program_id(0) * B + tl.arange(0, B)[:, None]
    best = tl.topk(tl.load(scores + token * E + tl.arange(0, E)[None, :]), K)
    tl.store(out + token * K + tl.arange(0, K)[None, :], best)


@triton.jit
def sort_kernel(x, out, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + at, tl.sort(tl.load(x + at)))


@triton.jit
def scatter_add_kernel(grad, tokens, table, cols, B: tl.constexpr):
    i = tl.arange(0, B)
    row = tl.load(grad + tl.program_id(0) * cols + i, mask=i < cols)
    tl.atomic_add(table + tl.load(tokens + tl.program_id(0)) * cols + i, row, i < cols, "relaxed")

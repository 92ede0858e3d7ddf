"""In Inductor's manner: one flat index, taken apart with // and %."""

import triton
import triton.language as tl


@triton.jit
def batch_norm_kernel(
    x, mean, variance, out, n, C: tl.constexpr, AREA: tl.constexpr, B: tl.constexpr
):
    i = tl.program_id(0) * B + tl.arange(0, B)
    channel = i // AREA % C
    centred = tl.load(x + i, i < n) - tl.load(mean + channel, i < n)
    scaled = centred * (1 / tl.sqrt(tl.load(variance + channel, i < n) + 1e-5))
    tl.store(out + i, tl.maximum(scaled, 0.0), i < n)


@triton.jit
def pool_kernel(x, out, n, SIDE: tl.constexpr, C: tl.constexpr, B: tl.constexpr):
    """The largest of 3 x 3, at stride 2 with padding 1, channels last."""
    i = tl.program_id(0) * B + tl.arange(0, B)
    channel, right, down = i % C, i // C % (SIDE // 2), i // (C * SIDE // 2)
    best = tl.full((B,), float("-inf"), tl.float32)
    for tap in tl.static_range(9):
        y, z = 2 * down + tap // 3 - 1, 2 * right + tap % 3 - 1
        inside = (y >= 0) & (y < SIDE) & (z >= 0) & (z < SIDE) & (i < n)
        best = tl.maximum(best, tl.load(x + (y * SIDE + z) * C + channel, inside, float("-inf")))
    tl.store(out + i, best, i < n)


@triton.jit
def heads_kernel(
    x, bias, out, n, T: tl.constexpr, H: tl.constexpr, D: tl.constexpr, B: tl.constexpr
):
    """Adds a bias, and goes from (tokens, heads, D) to (heads, tokens, D)."""
    i = tl.program_id(0) * B + tl.arange(0, B)
    d, token, head = i % D, i // D % T, i // (D * T)
    value = tl.load(x + d + D * head + D * H * token, i < n) + tl.load(bias + d + D * head, i < n)
    tl.store(out + i, value, i < n)


@triton.jit
def merge_moments(mean, squares, count, other_mean, other_squares, other_count):
    delta, total = other_mean - mean, count + other_count
    share = tl.where(total == 0, 0.0, other_count / total)
    return mean + delta * share, squares + other_squares + delta * delta * count * share, total


@triton.jit
def welford_kernel(x, out, cols, XB: tl.constexpr, RB: tl.constexpr):
    row = tl.program_id(0) * XB + tl.arange(0, XB)[:, None]
    mean = tl.zeros((XB, RB), tl.float32)
    squares, count = mean, mean
    for first in range(0, cols, RB):
        r = first + tl.arange(0, RB)[None, :]
        value = tl.load(x + row * cols + r, r < cols, other=0.0)
        moved = mean + (value - mean) / (count + 1)
        squares = tl.where(r < cols, squares + (value - mean) * (value - moved), squares)
        mean, count = tl.where(r < cols, moved, mean), tl.where(r < cols, count + 1, count)
    mean, squares, count = tl.reduce((mean, squares, count), 1, merge_moments)
    tl.store(out + row, (squares / count)[:, None])

"""Attention in one pass over the keys, with a running softmax."""

import triton
import triton.language as tl

from .epilogue import lanes, multiply, program, zero_sums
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
from .tiles import PANEL, covering, heads_take_turns, row_block, rows_are_apart

_LARGEST_HEAD = 4096
_SPLITS = 8
"""A token's blocks of keys are dealt out to so many programs, as a model has few heads of keys."""
_BY_BATCH_AND_HEAD = [f"{name}_{axis}" for name in "qkvmos" for axis in ("batch", "head")]


@triton.jit(
    do_not_specialize=[
        "rows",
        "keys",
        "sharing",
        "first_head",
        "position_batch",
        "position_row",
        *_BY_BATCH_AND_HEAD,
    ],
    do_not_specialize_on_alignment=[
        "q_row",
        "k_block",
        "k_row",
        "k_step",
        "v_row",
        "m_row",
        "o_row",
    ],
)
def attention_kernel(
    out, weighings, q, k, v, k_scales, v_scales, mask, positions, rows, keys, sharing, first_head,
    q_batch, q_head, q_row, q_step, k_batch, k_head, k_block, k_row, k_step,
    v_batch, v_head, v_row, v_step, m_batch, m_head, m_row, m_step,
    o_batch, o_head, o_row, s_batch, s_head, position_batch, position_row,
    SCALE: tl.constexpr, CAUSAL: tl.constexpr, WINDOW: tl.constexpr,
    DEPTH: tl.constexpr, WIDTH: tl.constexpr, SPLITS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_D: tl.constexpr, BLOCK_V: tl.constexpr,
):  # fmt: skip
    """With `weighings`, each split has one block of rows, and leaves `combine_kernel` its share."""
    if weighings is None:
        row, batch, split = program(0) * BLOCK_M + lanes(BLOCK_M), program(2), 0
        head = first_head + program(1)
    else:
        row, batch, split, head = lanes(BLOCK_M), program(0), tl.program_id(1), program(2)
    live, d, column = row < rows, lanes(BLOCK_D), lanes(BLOCK_V)
    q += batch * q_batch + head * q_head + row[:, None] * q_row + d[None, :] * q_step
    k += batch * k_batch + head // sharing * k_head + d[:, None] * k_step
    v += batch * v_batch + head // sharing * v_head + column[None, :] * v_step
    in_scales = batch * s_batch + head // sharing * s_head

    # Each row sees the keys up to its `last`, and the block those from `begin` to before `end`.
    if positions is not None:
        last = tl.load(positions + batch * position_batch + row * position_row, live, 0)
        last = last.to(tl.int32)
    elif CAUSAL:
        last = row.to(tl.int32)
    else:
        last = tl.full((BLOCK_M,), keys - 1, tl.int32)
    begin, end = 0, tl.minimum(tl.max(tl.where(live, last, -1)) + 1, keys)
    if WINDOW:
        begin = tl.maximum(tl.min(tl.where(live, last, keys)) + 1 - WINDOW, 0)
    begin = (begin // BLOCK_N + split) * BLOCK_N
    if weighings is not None:
        shares = ((batch * tl.num_programs(2) + head) * rows + row) * SPLITS + split
        if begin >= end:
            tl.store(weighings + 2 * shares, float("-inf"), live)
            tl.store(weighings + 2 * shares + 1, 0, live)
            return

    sums = zero_sums(out, BLOCK_M, BLOCK_V)
    total = tl.zeros((BLOCK_M,), sums.dtype)
    peak = tl.full((BLOCK_M,), float("-inf"), sums.dtype)
    for first in range(begin, end, SPLITS * BLOCK_N):
        key = first + tl.arange(0, BLOCK_N)
        at, present = first + lanes(BLOCK_N), key < end
        queries = tl.load(q, live[:, None] & (d < DEPTH)[None, :], 0)
        if WINDOW:  # what lies before the window may be anything
            present &= key > tl.min(tl.where(live, last, keys)) - WINDOW
        in_keys = tl.cast(first // BLOCK_N, tl.int64) * k_block + lanes(BLOCK_N) * k_row
        right = tl.load(k + in_keys[None, :], (d < DEPTH)[:, None] & present[None, :], 0)
        scores = multiply(queries, right, zero_sums(out, BLOCK_M, BLOCK_N)) * SCALE
        if k_scales is not None:
            scores *= tl.load(k_scales + in_scales + at, present, 0)[None, :]
        seen = key[None, :] <= tl.minimum(last, end - 1)[:, None]
        if WINDOW:
            seen &= key[None, :] > (last - WINDOW)[:, None]
        if mask is not None:
            masks = mask + batch * m_batch + head * m_head + row[:, None] * m_row
            given = tl.load(masks + at[None, :] * m_step, live[:, None] & present[None, :], 0)
            if given.dtype.is_floating():
                scores += given.to(sums.dtype)
            else:
                seen &= given != 0
        scores = tl.where(seen, scores, float("-inf"))

        higher = tl.maximum(peak, tl.max(scores, 1))
        base = tl.where(higher == float("-inf"), 0, higher)
        weights, fade = tl.exp(scores - base[:, None]), tl.exp(peak - base)
        total, peak = total * fade + tl.sum(weights, 1), higher
        values = tl.load(v + at[:, None] * v_row, present[:, None] & (column < WIDTH)[None, :], 0)
        if v_scales is None:
            weights = weights.to(queries.dtype)
        else:
            weights *= tl.load(v_scales + in_scales + at, present, 0)[None, :]
        sums = multiply(weights, values, sums * fade[:, None])

    kept = live[:, None] & (column < WIDTH)[None, :]
    if weighings is None:
        out += batch * o_batch + head * o_head + row[:, None] * o_row + column[None, :]
        tl.store(out, sums * (1 / tl.where(total == 0, 1, total))[:, None], kept)
    else:
        tl.store(out + shares[:, None] * WIDTH + column[None, :], sums, kept)
        tl.store(weighings + 2 * shares, peak, live)
        tl.store(weighings + 2 * shares + 1, total, live)


@triton.jit(do_not_specialize=["heads"])
def combine_kernel(
    out, shares, weighings, heads, WIDTH: tl.constexpr, SPLITS: tl.constexpr, BLOCK_V: tl.constexpr
):  # fmt: skip
    """Adds up the splits of one token's heads. A split that saw no key wrote no sums."""
    column = lanes(BLOCK_V)
    for row in range(program(0) * heads, (program(0) + 1) * heads):
        own = row * SPLITS + lanes(SPLITS)
        peaks, totals = tl.load(weighings + 2 * own), tl.load(weighings + 2 * own + 1)
        peak = tl.max(peaks)
        fades = tl.exp(peaks - tl.where(peak == float("-inf"), 0, peak))
        total = tl.sum(totals * fades)
        kept = (totals != 0)[:, None] & (column < WIDTH)[None, :]
        sums = tl.load(shares + own[:, None] * WIDTH + column[None, :], kept, 0)
        result = tl.sum(sums * fades[:, None], 0) * (1 / tl.where(total == 0, 1, total))
        tl.store(out + row * WIDTH + column, result, column < WIDTH)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    mask: Tensor | None = None,
    causal: bool = False,
    positions: Tensor | None = None,
    window: int = 0,
    scale: float | None = None,
    k_scales: Tensor | None = None,
    v_scales: Tensor | None = None,
) -> Tensor:
    """Returns `softmax(q @ k.T * scale + mask) @ v`, each [batch, heads, tokens, features].

    `k` and `v` may have fewer heads than `q`. Row `t` sees the keys up to `t` if `causal`, or up to
    `positions[t]`, and then only the last `window` of them if that is not 0. Later keys are never
    read, so `k` and `v` may be a cache that is partly filled. A mask of booleans says which keys
    are seen. A row that sees no key gives zeros.

    `k` and `v` may both be integers. Then each token's head has a scale, [batch, heads, tokens].
    `k` may also be in blocks of 64 tokens, [batch, heads, blocks, 64, features].
    """
    check("q", q, [None] * 4, dense=False)
    batch, heads, rows, depth = q.shape
    check("v", v, (batch, None, None, None), dense=False)
    _, shared_heads, keys, width = v.shape
    along = (blocks(keys, PANEL), PANEL) if len(k.shape) == 5 else (keys,)
    check("k", k, (batch, shared_heads, *along, depth), dense=False)
    check("mask", mask, (batch, heads, rows, keys), dense=False)
    check("positions", positions, (rows,), dense=False)
    check("k_scales", k_scales, v.shape[:3])
    check("v_scales", v_scales, v.shape[:3])
    if k_scales is not None and v_scales is not None:
        check_floats(q=q, k_scales=k_scales, v_scales=v_scales)
        check_integers(k=k, v=v)
    elif k_scales is None and v_scales is None:
        check_floats(q=q, k=k, v=v)
    else:
        raise ValueError("give both k_scales and v_scales, or neither")
    check_integers(positions=positions)
    depth, width = int(depth), int(width)
    if heads % shared_heads:
        raise ValueError(f"{heads} heads of queries cannot share {shared_heads} heads of keys")
    if max(depth, width) > _LARGEST_HEAD:
        raise ValueError(f"a head has {max(depth, width)} features; the limit is {_LARGEST_HEAD}")
    if window < 0 or (window and not causal and positions is None):
        raise ValueError("a window is positive, and needs `causal` or `positions`")

    # Tokens come before heads in memory, as the projection that follows wants them.
    out = empty(q, batch, rows, heads, width).swapaxes(1, 2)
    steps = {"q": strides(q), "m": (0,) * 4 if mask is None else strides(mask), "o": strides(out)}
    k_batch, k_head, *k_along, k_step = strides(k)
    k_block, k_row = k_along if len(k_along) == 2 else (PANEL * k_along[0], *k_along)
    shared = {
        "k": (k_batch, k_head, k_row, k_step),
        "v": strides(v),
        "s": (shared_heads * keys, keys),
    }
    sharing, position_row = heads // shared_heads, 0 if positions is None else strides(positions)[0]
    position_batch: Extent = 0
    is_apart = not isinstance(rows, int) and rows_are_apart() and batch == 1 and not causal
    if is_apart:
        # Each token becomes an entry of the batch, with one row.
        steps = {name: (row, h, 0, last) for name, (_, h, row, last) in steps.items()}
        shared = {name: (0, *rest) for name, (_, *rest) in shared.items()}
        batch, rows, position_batch = rows, 1, position_row
    if isinstance(rows, int) and rows == 1 and not causal:
        # The heads that share keys become the rows of one program, which reads those keys once.
        steps = {name: (b, h * sharing, h, last) for name, (b, h, _, last) in steps.items()}
        rows, heads, sharing, position_row = sharing, shared_heads, 1, 0
    named = {
        f"{name}_{axis}": step
        for name, by_axis in (steps | shared).items()
        for axis, step in zip(("batch", "head", "row", "step"), by_axis, strict=False)
    }
    del named["o_step"]
    block, block_v = row_block(rows), covering(width, _LARGEST_HEAD)
    grid, sums, weighings = (blocks(rows, block), heads, batch), out, None
    if is_apart and rows <= block:
        grid, wide = (batch, _SPLITS, heads), "float64" if element(q) == "float64" else "float32"
        sums = empty(q, batch, heads * rows, _SPLITS, width, dtype=wide)
        weighings = empty(sums, batch, heads * rows, _SPLITS, 2)
    first_heads = range(1)
    if not (causal or is_apart) and heads_take_turns(grid[0], keys, depth + width, heads):
        grid, first_heads = (grid[0], 1, batch), range(heads)
    for first_head in first_heads:
        launch(
            attention_kernel, grid, **named, k_block=k_block,
            out=sums, weighings=weighings, q=q, k=k, v=v, k_scales=k_scales, v_scales=v_scales,
            mask=mask, positions=positions, rows=rows, keys=keys, sharing=sharing,
            first_head=first_head, position_batch=position_batch, position_row=position_row,
            SCALE=depth**-0.5 if scale is None else float(scale), CAUSAL=causal, WINDOW=window,
            DEPTH=depth, WIDTH=width, SPLITS=1 if weighings is None else _SPLITS, BLOCK_M=block,
            BLOCK_N=PANEL, BLOCK_D=covering(depth, _LARGEST_HEAD), BLOCK_V=block_v,
        )  # fmt: skip
    if weighings is not None:
        launch(
            combine_kernel, (batch,), out=out, shares=sums, weighings=weighings,
            heads=heads * rows, WIDTH=width, SPLITS=_SPLITS, BLOCK_V=block_v,
        )  # fmt: skip
    return out

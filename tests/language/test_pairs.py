"""Even and odd elements that a kernel loads or stores apart, and the compiler as pairs."""

import random

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.kernel
DTYPES = (torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.int32)


@triton.jit
def pair_offsets(picks, pitch, stride, FORM: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    row, pair = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    if FORM == "rows":
        return (row * pitch + pair) * 2
    elif FORM == "flat":
        flat = row * N + pair
        return 2 * (flat % N) + 2 * pitch * (flat // N)
    elif FORM == "strided":
        return 2 * (row * pitch + pair * stride)
    elif FORM == "picked":
        return 2 * (row * pitch + tl.load(picks + pair))
    else:  # an odd pitch lets one row's pairs straddle the next one's
        return row * (2 * pitch - 1) + 2 * pair


@triton.jit
def exchange_kernel(
    x, out, picks, keeps, rows, pairs, pitch, stride,
    FORM: tl.constexpr, MASK: tl.constexpr, ODD_FIRST: tl.constexpr, INSIDE: tl.constexpr,
    M: tl.constexpr, N: tl.constexpr,
):  # fmt: skip
    """Each pair (a, b) becomes (b, a - b). What a mask keeps from the loads is 3."""
    row, pair = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    at = pair_offsets(picks, pitch, stride, FORM, M, N)
    stored = (row < rows) & (pair < pairs)
    loaded = stored
    if MASK == "loads":
        loaded &= tl.load(keeps + pair) != 0
    elif MASK == "both":
        stored &= tl.load(keeps + pair) != 0
        loaded = stored
    odd_x, odd_out = x + at + 1, out + at + 1
    if INSIDE:
        odd_x, odd_out = x + (1 + at), out + (at + 1)
    if ODD_FIRST:
        b, a = tl.load(odd_x, loaded, 3), tl.load(x + at, loaded, 3)
        tl.store(odd_out, a - b, stored)
        tl.store(out + at, b, stored)
    else:
        a, b = tl.load(x + at, loaded, 3), tl.load(odd_x, loaded, 3)
        tl.store(out + at, b, stored)
        tl.store(odd_out, a - b, stored)


def check_case(seed):
    pick = random.Random(seed).choice
    torch.manual_seed(seed)
    dtype, m, n = pick(DTYPES), pick([1, 4, 16]), pick([2, 16, 32, 256])
    form = ("rows", "flat", "strided", "picked", "straddling")[seed % 5]
    mask, odd_first, inside = pick(["none", "loads", "both"]), pick([0, 1]), pick([0, 1])
    for _ in range(6):
        rows, pairs = pick([1, m, max(m - 3, 1)]), pick([1, n, n, n - 1])
        stride = pick([2, 3]) if form == "strided" else 1
        pitch = n * stride + pick([0, 5])
        picks, keeps = torch.randperm(n).int(), torch.randint(2, (n,), dtype=torch.int8)
        memory = torch.randint(-20, 20, (4 * m * pitch + 16,)).to(dtype)
        # The arrays start at any element, and the output may be the input or lie across it.
        source = pick([0, 1, 3])
        target = source + pick([0, 0, 1, 2, 2 * m * pitch + 1, 2 * m * pitch + 2])

        row, pair = torch.arange(m)[:, None], torch.arange(n)
        at = 2 * (row * pitch + (picks if form == "picked" else pair * stride))
        at -= row * (form == "straddling")
        stored = (row < rows) & (pair < pairs)
        loaded = stored & (keeps.bool() | (mask == "none"))
        stored = loaded if mask == "both" else stored
        a, b = (torch.where(loaded, memory[source + at + odd], 3) for odd in (0, 1))
        expected = memory.clone()
        for odd in (odd_first, 1 - odd_first):
            expected[target + at[stored] + odd] = (a - b if odd else b)[stored]

        exchange_kernel[(1,)](
            memory[source:], memory[target:], picks, keeps, rows, pairs, pitch, stride,
            form, mask, odd_first, inside, m, n,
        )  # fmt: skip
        assert torch.equal(memory, expected), (rows, pairs, pitch, source, target)


@pytest.mark.parametrize("seed", range(10))
def test_generated_pairs(seed):
    check_case(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10, 120))
def test_more_generated_pairs(seed):
    check_case(seed)


@triton.jit
def rotate_kernel(x, turns, out, n, PERIOD: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    turn = tl.load(turns + i % PERIOD, i < n)
    even, odd = tl.load(x + 2 * i, i < n), tl.load(x + 2 * i + 1, i < n)
    tl.store(out + 2 * i, even * turn - odd, i < n)
    tl.store(out + 2 * i + 1, even + odd * turn, i < n)


@pytest.mark.parametrize("period", [32, 1 << 20])
def test_pairs_at_an_odd_element(period):
    n = 1000
    x, turns = torch.randint(9, (2 * n + 1,)).float()[1:], torch.randint(9, (n,)).float()
    out = torch.zeros(2 * n + 1)[1:]
    rotate_kernel[(2,)](x, turns, out, n, period, 512)
    even, odd, turn = x[::2], x[1::2], turns[torch.arange(n) % period]
    assert torch.equal(out, torch.stack([even * turn - odd, even + odd * turn], 1).flatten())

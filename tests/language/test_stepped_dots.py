"""Dots that a kernel's loop accumulates, whose steps the compiler gathers and reads in place."""

import math
import random

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.kernel
FACTORS = (*[torch.float32] * 3, torch.float16, torch.bfloat16, torch.int8, torch.float64)


@triton.jit
def stepped_kernel(
    a, b, picks, out, rows, columns, depth, a_row, a_step, b_step, b_column, hop,
    OTHER: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
):  # fmt: skip
    """Step `s` takes the elements from `s * hop` on. A row with a negative pick is all OTHER."""
    row = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    column = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    source, live = row, row < rows
    if picks is not None:
        source = tl.load(picks + row, live, 0)
        live &= source >= 0
    sums = tl.zeros((M, N), out.dtype.element_ty)
    for first in range(0, depth, hop):
        across, down = first + tl.arange(0, K)[None, :], first + tl.arange(0, K)[:, None]
        left = tl.load(a + source * a_row + across * a_step, live & (across < depth), OTHER)
        right = tl.load(
            b + down * b_step + column * b_column, (down < depth) & (column < columns), 0
        )
        sums = tl.dot(left, right, sums, out_dtype=out.dtype.element_ty)
    tl.store(out + row * columns + column, sums, (row < rows) & (column < columns))


def spaced(values, dtype, apart):
    """With rows that many bytes apart, or dense. What lies between them must not be read."""
    height, length = values.shape
    filler = math.nan if dtype.is_floating_point else 99
    room = torch.full((height, max(length, apart // dtype.itemsize)), filler, dtype=dtype)
    room[:, :length] = values
    return room[:, :length]


def check_case(seed, dtypes=FACTORS):
    pick = random.Random(seed).choice
    torch.manual_seed(seed)
    dtype = pick(dtypes)
    m, n, k = pick([1, 16, 16, 32, 64]), pick([2, 16, 64, 128]), pick([4, 16, 32, 64, 256])
    is_linear, gathers, other = pick([True, False]), pick([True, False]), pick([0, 0, 3])
    sum_type = {torch.int8: torch.int32, torch.float64: dtype}.get(dtype, torch.float32)
    for _ in range(5):
        rows, columns = pick([1, 1, 2, 7, m, m + 5]), pick([1, 3, n, n + 17])
        depth, hop = pick([1, 30, k, 5 * k, 300, 1030]), pick([k, k, k, k // 2, k + 3])
        a, b = torch.randint(-3, 4, (rows, depth)), torch.randint(-3, 4, (depth, columns))
        left = spaced(a, dtype, pick([0, 0, 8192]))
        right = spaced(b.T, dtype, pick([0, 4100])).T if is_linear else spaced(b, dtype, 0)
        picks = torch.randint(-1, rows, (rows,), dtype=torch.int32) if gathers else None
        out = torch.full((rows, columns), 7, dtype=sum_type)
        stepped_kernel[triton.cdiv(rows, m), triton.cdiv(columns, n)](
            left, right, picks, out, rows, columns, depth, *left.stride(), *right.stride(), hop,
            other, m, n, k,
        )  # fmt: skip
        a = a if picks is None else torch.where(picks[:, None] < 0, other, a[picks])
        expected = sum(a[:, at : at + k] @ b[at : at + k] for at in range(0, depth, hop))
        assert torch.equal(out.long(), expected), (rows, columns, depth, hop)
        assert not out.isnan().any()


@pytest.mark.parametrize("seed", range(12))
def test_generated_layouts_and_masks(seed):
    check_case(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12, 150))
def test_more_generated_layouts_and_masks(seed):
    check_case(seed)


@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("k", [32, 256])
def test_the_steps_round_in_their_order(rows, k):
    """The first step cancels exactly, so the ones of the later steps are not lost in it."""
    a, b = torch.ones(rows, 4 * k), torch.zeros(16, 4 * k)
    b[:, 0], b[:, 1], b[:, k::k] = 2.0**30, -(2.0**30), 1
    out = torch.empty(rows, 16)
    stepped_kernel[1, 1](a, b, None, out, rows, 16, 4 * k, 4 * k, 1, 1, 4 * k, k, 0, 32, 16, k)
    assert (out == 3).all()


@triton.jit
def overwriting_kernel(a, b, out, rows, steps, B: tl.constexpr):
    row, column = tl.arange(0, B)[:, None], tl.arange(0, B)[None, :]
    sums = tl.zeros((B, B), tl.float32)
    for _ in range(steps):
        left, right = a + row * B + column, b + row + column * B
        sums = tl.dot(tl.load(left, row < rows, 0), tl.load(right), sums)
        tl.store(left, tl.load(left) + 1)
        tl.store(right, tl.load(right) - 1)
    tl.store(out + row * B + column, sums, row < rows)


@pytest.mark.parametrize("rows", [1, 32])
def test_a_loop_that_overwrites_its_factors(rows):
    a, b = (torch.randint(-3, 4, (32, 32)).float() for _ in range(2))
    expected, out = sum((a + step) @ (b - step).T for step in range(3)), torch.zeros(32, 32)
    overwriting_kernel[(1,)](a, b, out, rows, 3, 32)
    assert torch.equal(out[:rows], expected[:rows])

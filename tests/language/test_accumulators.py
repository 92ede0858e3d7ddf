"""A block that a loop carries is updated in the kernel's order, whatever reduces it afterwards."""

import random

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, output

pytestmark = pytest.mark.kernel


@triton.jit
def times(a, b):
    return a * b


@triton.jit
def accumulate_kernel(x, out, rows, n, HOW: tl.constexpr, B: tl.constexpr):
    i = tl.arange(0, B)
    total = tl.full((B,), HOW == "product", x.dtype.element_ty)
    for row in range(rows):
        term = tl.load(x + row * B + i)
        if HOW == "sum":
            total += term
        elif HOW == "masked sum":
            total = tl.where(i < n, total + term, total)
        elif HOW == "product":
            total *= term
        else:
            total = tl.maximum(total, term)
    if HOW == "product":
        tl.store(out, tl.reduce(total, 0, times))
    else:
        tl.store(out, tl.max(total) if HOW == "largest" else tl.sum(total))


@pytest.mark.parametrize(
    "how, column, dtype, expected",
    [
        ("sum", [1e36, 0, -1e36, 1], torch.float32, 4096),
        ("sum", [1e305, 0, -1e305, 1], torch.float64, 4096),
        ("masked sum", [1e36, 0, -1e36, 1], torch.float32, 4000),
        ("product", [4, 0.25, 0.5, 2], torch.float32, 1),
        ("sum", [2**30, 5, -(2**30), 1], torch.int32, 6 * 4096),
        ("largest", [3, float("nan"), 9, -1], torch.float32, 9),
    ],
)
def test_the_result_is_that_of_the_kernels_own_order(how, column, dtype, expected):
    x, out = torch.tensor(column, dtype=dtype)[:, None].repeat(1, 4096), output(1, dtype=dtype)
    accumulate_kernel[(1,)](x, out, 4, 4000, how, 4096)
    check(out, [expected])


@triton.jit
def fading_kernel(a, x, out, rows, columns, live, M: tl.constexpr, N: tl.constexpr):
    """Each step counts in its place, also those that the mask cuts short or leaves empty."""
    row, sums = tl.arange(0, M)[:, None], tl.zeros((M, N), tl.int32)
    for first in range(0, columns, N):
        column = first + tl.arange(0, N)[None, :]
        values = tl.load(a + row * columns + column, (row < rows) & (column < live), 5)
        sums = sums * 3 + values * tl.load(x + column, column < live, 1)
    tl.store(out + row * N + tl.arange(0, N)[None, :], sums, row < rows)


@pytest.mark.parametrize(("m", "n"), [(1, 128), (8, 16), (16, 64)])
def test_generated_rows_whose_last_steps_are_masked(m, n):
    pick = random.Random(n).randrange
    for _ in range(20):
        rows, steps = pick(1, m + 1), pick(1, 7)
        live = pick(steps * n + 1)
        a, x = (torch.randint(9, (each, steps * n), dtype=torch.int32) for each in (rows, 1))
        out = torch.zeros(rows, n, dtype=torch.int32)
        fading_kernel[(1,)](a, x, out, rows, steps * n, live, m, n)
        terms = torch.where(torch.arange(steps * n) < live, a * x, 5).unflatten(1, (steps, n))
        weights = 3 ** torch.arange(steps).flip(0)[:, None]
        assert torch.equal(out, (terms * weights).sum(1).int()), (rows, steps, live)


@triton.jit(do_not_specialize=["rows"])
def row_sums_kernel(x, out, rows, columns, M: tl.constexpr, N: tl.constexpr):
    row, column = tl.arange(0, M), tl.arange(0, N)[None, :]
    live = (row[:, None] < rows) & (column < columns)
    values = tl.load(x + row[:, None] * columns + column, live, 0)
    tl.store(out + row, tl.sum(values * values, 1), row < rows)


@pytest.mark.parametrize(("columns", "n"), [(16, 16), (24, 32), (64, 64), (100, 128)])
def test_a_row_sums_to_the_same_bits_however_many_follow_it(columns, n):
    x = torch.randn(16, columns, generator=torch.Generator().manual_seed(n))
    sums = torch.zeros(16, 16)
    for rows in range(1, 17):
        row_sums_kernel[(1,)](x, sums[rows - 1], rows, columns, 16, n)
    assert torch.equal(sums, sums[-1].expand(16, 16).tril())
    torch.testing.assert_close(sums[-1], x.square().sum(1))

"""An extreme and its index pass over NaN, and belong to one element."""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, output

pytestmark = pytest.mark.kernel

NAN, INF = float("nan"), float("inf")


@triton.jit
def extreme_kernel(
    x, value, index, n, SIGN: tl.constexpr, LEFT: tl.constexpr, ROWS: tl.constexpr, B: tl.constexpr
):
    row, i = tl.arange(0, ROWS), tl.arange(0, B)[None, :]
    v = tl.load(x + row[:, None] * n + i, i < n, -SIGN * float("inf"))
    if SIGN > 0:
        best, where = tl.max(v, 1, return_indices=True, return_indices_tie_break_left=LEFT)
    else:
        best, where = tl.min(v, 1, return_indices=True, return_indices_tie_break_left=LEFT)
    tl.store(value + row, best)
    tl.store(index + row, where)


def extremes(x, sign, left, block):
    value, index = output(len(x), dtype=x.dtype), output(len(x), dtype=torch.int32)
    extreme_kernel[(1,)](x, value, index, x.shape[1], sign, left, len(x), block)
    return value, index


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize(
    "sign, rows, block, dtype",
    [
        (1, 1, 4, torch.float32),
        (-1, 1, 256, torch.float32),
        (1, 16, 64, torch.float16),
        (-1, 2, 16, torch.bfloat16),
        (1, 1, 128, torch.float64),
    ],
)
def test_nan_is_passed_over(sign, rows, block, dtype, left):
    for row, expected in [([1, 7, NAN], 1), ([NAN, 7, 1], 1), ([7, NAN, 1], 0), ([NAN, NAN, 7], 2)]:
        x = sign * torch.tensor([row] * rows, dtype=dtype)
        value, index = extremes(x, sign, left, block)
        check(index, [expected] * rows)
        check(value, [7.0 * sign] * rows)


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("sign, rows", [(1, 1), (-1, 1), (1, 8), (-1, 8)])
def test_the_zero_returned_is_the_one_at_the_index(sign, rows, left):
    for zeros in [[0.0, -0.0], [-0.0, 0.0]]:
        x = torch.full((rows, 50), -sign * 3.0)
        x[:, [7, 41]] = torch.tensor(zeros)
        x[1:2, 20] = sign * INF
        value, index = extremes(x, sign, left, 64)
        assert index[0] == 7 or (not left and index[0] == 41)
        chosen = x.gather(1, index.long()[:, None])[:, 0]
        assert torch.equal(value.view(torch.int32), chosen.view(torch.int32))
        assert torch.equal(value, sign * (sign * x).amax(1))


@triton.jit
def nan_wins(a, i, b, j):
    first = (a > b) | (a != a) | ((a == b) & (i < j))
    return tl.where(first, a, b), tl.where(first, i, j)


@triton.jit
def own_combiner_kernel(x, index):
    i = tl.arange(0, 64)
    tl.store(index, tl.reduce((tl.load(x + i), i), 0, nan_wins)[1])


def test_a_combiner_that_lets_nan_win_is_obeyed():
    x, index = torch.arange(64.0), output(1, dtype=torch.int32)
    x[[9, 30]] = NAN
    own_combiner_kernel[(1,)](x, index)
    check(index, [9])

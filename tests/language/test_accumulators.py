"""A block that a loop carries is updated in the kernel's order, whatever reduces it afterwards."""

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

"""Tests for Triton 3.8, the last release with block pointers. test_older_triton.py runs them."""

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, output

pytestmark = pytest.mark.usefixtures("target")


def test_the_release():
    assert triton.__version__ == "3.8.0"


@triton.jit
def matmul_kernel(a, b, c, m, n, k, BLOCK: tl.constexpr):
    row, column = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    left = tl.make_block_ptr(a, (m, k), (k, 1), (row, 0), (BLOCK, BLOCK), (1, 0))
    right = tl.make_block_ptr(b, (k, n), (1, k), (0, column), (BLOCK, BLOCK), (0, 1))
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, k, BLOCK):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, y, total)
        left, right = tl.advance(left, (0, BLOCK)), tl.advance(right, (BLOCK, 0))
    result = tl.make_block_ptr(c, (m, n), (n, 1), (row, column), (BLOCK, BLOCK), (1, 0))
    tl.store(result, total, boundary_check=(0, 1))


def test_blocks_advance_past_ragged_edges():
    a, b, c = torch.randint(9, (21, 37)).float(), torch.randint(9, (18, 37)).float(), output(21, 18)
    matmul_kernel[(2, 2)](a, b, c, 21, 18, 37, 16)
    check(c, a @ b.T)


@triton.jit
def shift_kernel(x, out, n, shift):
    block = tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,))
    if shift != 0:
        block = tl.advance(block, (shift,))
    tl.store(out + tl.arange(0, 8), tl.load(block, boundary_check=(0,), padding_option="nan"))


@pytest.mark.parametrize("shift", [-2, 0, 3])
def test_a_block_chosen_at_run_time_is_padded(shift):
    x, out = torch.arange(5.0), output(9)
    shift_kernel[(1,)](x, out, 5, shift)
    check(out, [*F.pad(x, (-shift, 3 + shift), value=torch.nan), SENTINEL])

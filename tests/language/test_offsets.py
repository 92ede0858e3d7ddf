"""Narrow offsets, and wild ones in masked lanes, reach exactly the elements that they name."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, filled, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def narrow_kernel(x, out, T: tl.constexpr, ROWS: tl.constexpr, LOADS: tl.constexpr):
    row, col = tl.arange(0, ROWS)[:, None], tl.arange(0, 16)[None, :]
    if LOADS:
        tl.store(out + row * 16 + col, tl.load(x + row * 16 + col.to(T)))
    else:
        tl.store(out + row * 16 + col.to(T), tl.load(x + row * 16 + col))


@pytest.mark.parametrize("loads", [False, True])
@pytest.mark.parametrize("kind, rows", [(tl.int8, 32), (tl.uint8, 32), (tl.int16, 4096)], ids=str)
def test_a_narrow_column_index_that_fits(kind, rows, loads):
    x, out = torch.randn(rows * 16), output(rows * 16)
    narrow_kernel[(1,)](x, out, kind, rows, loads)
    check(out, x)


@triton.jit
def backwards_kernel(x, out, n, pitch, STORES: tl.constexpr):
    row = 4095 - tl.arange(0, 4096)
    if STORES:
        tl.store(x + row * pitch, tl.load(out + row, row < n), row < n)
    else:
        tl.store(out + row, tl.load(x + row * pitch, row < n), row < n)


@pytest.mark.parametrize("stores", [False, True])
def test_offsets_that_overflow_in_the_first_lanes(stores):
    x, out = torch.zeros(3, 2**20), filled(torch.randn(3))
    x[:, 0] = torch.randn(3)
    expected = out.clone() if stores else x[:, 0].clone()
    backwards_kernel[(1,)](x, out, 3, 2**20, stores)
    check(out, expected)
    assert torch.equal(x[:, 0], expected) and not x[:, 1:].any()


@triton.jit
def rows_kernel(x, out, first, pitch, FLAGS, BY_DATA: tl.constexpr, AXIS: tl.constexpr):
    row, col = tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :]
    offsets = first + row * pitch + col
    inside = (offsets >= 0) & (offsets < 256)
    if BY_DATA:
        inside = read(FLAGS, [64, 32])
    v = tl.load(x + offsets, inside, 0)
    write(out, v if AXIS is None else tl.sum(v, AXIS))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("by_data", [False, True])
def test_only_the_offsets_that_wrap_into_the_tensor_count(by_data, axis):
    x = torch.randint(1, 100, (256,), dtype=torch.int32)
    for first, pitch in [(7, 2**30 + 3), (2**31 - 20, 2**31 - 1), (-(2**31), 2**26 + 2), (-40, 32)]:
        wide = first + np.arange(64)[:, None] * pitch + np.arange(32)
        offsets = torch.from_numpy(wide.astype(np.int32))
        inside = (offsets >= 0) & (offsets < 256)
        expected = x[offsets.clamp(0, 255)] * inside
        expected = expected if axis is None else expected.sum(axis)
        out = output(*expected.shape, dtype=torch.int32)
        rows_kernel[(1,)](x, out, first, pitch, inside, by_data, axis)
        assert inside.any()
        check(out, expected)


@triton.jit
def shift_kernel(x, first, pitch):
    offsets = first + tl.arange(0, 64) * pitch
    inside = (offsets >= 0) & (offsets < 60)
    tl.store(x + 4 + offsets, tl.load(x + offsets, inside), inside)


def test_a_store_does_not_overtake_a_load_whose_first_lanes_overflow():
    x = filled(torch.arange(64.0))
    expected = x.clone()
    # The odd lanes wrap to 0, 2, 4 and so on.
    expected[4::2] = x[:60:2]
    shift_kernel[(1,)](x, 2**31 - 1, -(2**31) + 1)
    check(x, expected)


@triton.jit
def wrapped_kernel(x, out, first, rows, pitch):
    i = tl.arange(0, 4096)
    row = (first + i) % rows
    inside = row < 2
    tl.store(out + i, tl.load(x + row * pitch, inside), inside)


def test_a_wrapping_index_times_a_large_pitch():
    x, out = torch.zeros(2, 2**20), output(4096)
    x[:, 0] = torch.tensor([5.0, 7.0])
    expected = torch.full((4096,), float(SENTINEL))
    expected[3000:3002] = x[:, 0]
    wrapped_kernel[(1,)](x, out, 2000, 5000, 2**20)
    check(out, expected)


@triton.jit
def discarding_kernel(x, bits, out, n):
    i = tl.arange(0, 64)
    whole = tl.load(x + i, i < n, float("inf")).to(tl.int32)
    shifted = 1 << tl.load(bits + i, i < n, 99)
    tl.store(out + i, (whole + shifted) * (i < n).to(tl.int32) + 3)


def test_open_results_in_masked_lanes_can_be_multiplied_away():
    x, bits = torch.arange(5.0), torch.arange(5, dtype=torch.int32)
    out = output(64, dtype=torch.int32)
    discarding_kernel[(1,)](x, bits, out, 5)
    check(out, torch.cat([x.int() + (1 << bits), torch.zeros(59, dtype=torch.int32)]) + 3)

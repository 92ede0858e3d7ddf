"""Reductions and scans, built in and with custom combiners."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, dev, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def axis_kernel(x, total, low, high, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    v = read(x, SHAPE)
    write(total, tl.sum(v, AXIS))
    write(low, tl.min(v, AXIS))
    write(high, tl.max(v, AXIS))


@pytest.mark.parametrize(
    "name, shape, axis",
    [("float32", (4, 8, 16), 0), ("float32", (4, 8, 16), 1), ("float64", (4, 8, 16), -1)]
    + [("int8", (64, 2), 0), ("uint8", (2, 64), 1), ("int64", (8, 1), 1), ("float16", (4, 8), 1)],
)
def test_sum_min_max_along_an_axis(name, shape, axis):
    x = torch.randint(-120, 120, shape).to(
        getattr(torch, name)
    )  # sums are exact; 8-bit sums must widen
    expected = x.double().sum(axis), x.amin(axis), x.amax(axis)
    outs = [output(*e.shape, dtype=torch.float64) for e in expected]
    axis_kernel[(1,)](dev(x), *outs, shape, axis)
    for out, e in zip(outs, expected):
        check(out, e)


@triton.jit
def keep_dims_kernel(x, out, AXIS: tl.constexpr):
    v = read(x, (8, 16))
    write(out, v - tl.max(v, AXIS, keep_dims=True))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_keep_dims(axis):
    x, out = torch.randn(8, 16) - 9, output(8, 16)
    keep_dims_kernel[(1,)](dev(x), out, axis)
    check(out, x - (x.max() if axis is None else x.amax(axis, keepdim=True)))


@triton.jit
def merge_moments(n_a, mean_a, m2_a, n_b, mean_b, m2_b):
    n, gap = n_a + n_b, mean_b - mean_a
    share = n_b.to(tl.float32) / tl.maximum(n, 1)
    return n, mean_a + gap * share, m2_a + m2_b + gap * gap * n_a * share


@triton.jit
def welford_kernel(x, means, variances, n):
    c = tl.arange(0, 64)[None, :]
    v = tl.load(x + tl.arange(0, 4)[:, None] * n + c, mask=c < n, other=0.0)
    counts = tl.broadcast_to((c < n).to(tl.int32), (4, 64))
    count, mean, m2 = tl.reduce((counts, v, tl.zeros_like(v)), 1, merge_moments)
    write(means, mean)
    write(variances, m2 / count)


def test_welford():
    x, means, variances = torch.randn(4, 45) + 5, output(4), output(4)
    welford_kernel[(1,)](dev(x), means, variances, 45)
    check(means, x.double().mean(1), tol=1e-5)  # f32 sums of 45 terms
    check(variances, x.double().var(1, correction=0), tol=1e-5)


@triton.jit
def arg_kernel(x, low, high, values, AXIS: tl.constexpr):
    v = read(x, (16, 16))
    value, index = tl.max(v, AXIS, return_indices=True)
    write(low, tl.argmin(v, AXIS))
    write(high, index)
    write(values, value)


@pytest.mark.parametrize("name, axis", [("float32", 1), ("int32", 0)])
def test_argmin_and_argmax_take_the_first_tie(name, axis):
    x = torch.randint(-2, 2, (16, 16)).to(getattr(torch, name))
    low, high, values = (
        output(16, dtype=torch.int32),
        output(16, dtype=torch.int32),
        output(16, dtype=x.dtype),
    )
    arg_kernel[(1,)](dev(x), low, high, values, axis)
    check(low, x.numpy().argmin(axis))
    check(high, x.numpy().argmax(axis))
    check(values, x.amax(axis))


@triton.jit
def bitwise_kernel(x, parity, any_large):
    v = read(x, (8, 16))
    write(parity, tl.xor_sum(v, 1))
    write(any_large, tl.reduce_or(v > 900, 0))


def test_xor_sum_and_reduce_or():
    x = torch.randint(-999, 999, (8, 16), dtype=torch.int32)
    parity, any_large = output(8, dtype=torch.int32), output(16, dtype=torch.int32)
    bitwise_kernel[(1,)](dev(x), parity, any_large)
    check(parity, np.bitwise_xor.reduce(x.numpy(), 1))
    check(any_large, (x > 900).any(0))


@triton.jit
def cumulative_kernel(
    x, sums, products, SHAPE: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr
):
    v = read(x, SHAPE)
    write(sums, tl.cumsum(v, AXIS, reverse=REVERSE))
    write(products, tl.cumprod(v, AXIS, reverse=REVERSE))


@pytest.mark.parametrize(
    "shape, axis, reverse",
    [((128,), 0, False), ((8, 16), 0, False), ((8, 16), 1, True), ((2, 8, 4), 1, True)],
)
def test_cumsum_and_cumprod(shape, axis, reverse):
    x = torch.tensor([0.5, -1.0, 2.0])[torch.randint(0, 3, shape)]  # exact in any association
    sums, products = output(*shape), output(*shape)
    cumulative_kernel[(1,)](dev(x), sums, products, shape, axis, reverse)
    flips = [axis] if reverse else []
    check(sums, x.flip(flips).cumsum(axis).flip(flips))
    check(products, x.flip(flips).cumprod(axis).flip(flips))


@triton.jit
def compose_affine(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def recurrence_kernel(scales, shifts, out, AXIS: tl.constexpr, REVERSE: tl.constexpr):
    pairs = read(scales, (16, 16)), read(shifts, (16, 16))
    _, state = tl.associative_scan(pairs, AXIS, compose_affine, reverse=REVERSE)
    write(out, state)


@pytest.mark.parametrize("axis, reverse", [(0, False), (1, False), (1, True)])
def test_non_commutative_scan(axis, reverse):
    (scales, shifts), out = torch.randint(-3, 4, (2, 16, 16)), output(16, 16, dtype=torch.int64)
    recurrence_kernel[(1,)](dev(scales), dev(shifts), out, axis, reverse)
    state, expected = 0, torch.empty_like(shifts)
    for t in reversed(range(16)) if reverse else range(16):
        state = state * scales.select(axis, t) + shifts.select(axis, t)
        expected.select(axis, t).copy_(state)
    check(out, expected)

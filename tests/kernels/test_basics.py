"""Launches, arguments, strides, control flow and a few classic kernels."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, dev, filled, output

pytestmark = pytest.mark.kernel


@triton.jit
def add_kernel(a, b, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, tl.load(a + i, mask=live) + tl.load(b + i, mask=live), mask=live)


@pytest.mark.parametrize("n, block", [(1, 16), (5, 1), (256, 64), (1027, 1024)])
def test_vector_add(n, block):
    a, b, out = torch.randn(n), torch.randn(n), output(n)
    add_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](dev(a), dev(b), out, n, BLOCK=block)
    check(out, a + b)  # one correctly rounded addition


def test_in_place_with_every_argument_aliased():
    x = torch.randn(100)
    buffer = filled(x)
    add_kernel[(4,)](buffer, buffer, buffer, 100, BLOCK=32)
    check(buffer, x + x)


def test_storage_offsets_after_an_aligned_launch():
    a, b = torch.randn(80), torch.randn(80)
    for start in (0, 1, 3):
        out, expected = output(80), torch.full((80,), float(SENTINEL))
        add_kernel[(2,)](dev(a)[start:], dev(b)[2 * start :], out[3 * start :], 64, BLOCK=32)
        expected[3 * start :][:64] = a[start:][:64] + b[2 * start :][:64]
        check(out, expected)


@triton.jit
def grid_kernel(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    nx, ny, nz = tl.num_programs(0), tl.num_programs(1), tl.num_programs(2)
    slot = out + ((x * ny + y) * nz + z) * 2
    tl.store(slot, x * 10000 + y * 100 + z)
    tl.store(slot + 1, nx * 10000 + ny * 100 + nz)


@pytest.mark.parametrize("grid", [(7,), (3, 5), (2, 3, 5)], ids=["1d", "2d", "3d"])
def test_grid(grid):
    nx, ny, nz = (*grid, 1, 1)[:3]
    out = output(nx * ny * nz, 2, dtype=torch.int32)
    grid_kernel[grid](out)
    check(
        out,
        [
            [x * 10000 + y * 100 + z, nx * 10000 + ny * 100 + nz]
            for x, y, z in np.ndindex(nx, ny, nz)
        ],
    )


@triton.jit
def scalar_kernel(out, value):
    tl.store(out, value)


@pytest.mark.parametrize(
    "values, dtype",
    [
        ([0, 1, 16, -7, 2**31 - 1, -(2**31)], torch.int32),
        ([2**31, -(2**40) - 3], torch.int64),
        ([2**63 + 5], torch.uint64),
        ([0.1, -3e38, math.inf], torch.float32),
        ([True, False], torch.int8),
    ],
    ids=["i32", "i64", "u64", "f32", "bool"],
)
def test_scalar_argument(values, dtype):
    for value in values:
        out = output(1, dtype=dtype)
        scalar_kernel[(1,)](out, value)
        check(out, torch.tensor([value], dtype=dtype))


@triton.jit
def annotated_kernel(
    ints, a: tl.int8, x: tl.float64, b: tl.uint16, y: tl.float32, c: tl.int64, floats, d: tl.int16
):
    tl.store(ints, a)
    tl.store(ints + 1, b)
    tl.store(ints + 2, c)
    tl.store(ints + 3, d)
    tl.store(floats, x)
    tl.store(floats + 1, y)


def test_annotated_scalars_of_mixed_widths():
    ints, floats = output(4, dtype=torch.int64), output(2, dtype=torch.float64)
    annotated_kernel[(1,)](ints, -5, 0.1, 65000, 2.5, -9, floats, -300)
    check(ints, [-5, 65000, -9, -300])
    check(floats, torch.tensor([0.1, 2.5], dtype=torch.float64))


@triton.jit
def optional_kernel(x, bias, out, ACTIVATION: tl.constexpr, N: tl.constexpr = 32):
    i = tl.arange(0, N)
    v = tl.load(x + i)
    if bias is not None:
        v += tl.load(bias + i)
    if ACTIVATION == "relu":
        v = tl.maximum(v, 0.0)
    tl.store(out + i, v)


def test_none_and_constexpr_arguments():
    x, bias, plain, fused = torch.randn(32), torch.randn(32), output(32), output(32)
    optional_kernel[(1,)](dev(x), None, plain, "none")
    optional_kernel[(1,)](out=fused, x=dev(x), bias=dev(bias), ACTIVATION="relu")
    check(plain, x)
    check(fused, (x + bias).relu())


@triton.jit
def tuple_kernel(terms, out, N: tl.constexpr):
    i = tl.arange(0, N)
    total = tl.zeros([N], tl.int32)
    for t in tl.static_range(len(terms)):
        total += tl.load(terms[t][0] + i) * terms[t][1]
    tl.store(out + i, total)


def test_nested_tuple_argument():
    a, b, c = torch.randint(-99, 99, (3, 16), dtype=torch.int32)
    out = output(16, dtype=torch.int32)
    tuple_kernel[(1,)](((dev(a), 3), (dev(b), 1), (dev(c), -16)), out, 16)
    check(out, 3 * a + b - 16 * c)


@triton.jit
def copy_2d_kernel(src, dst, m, n, src_m, src_n, dst_m, dst_n, BM: tl.constexpr, BN: tl.constexpr):
    r = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    c = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    live = (r < m) & (c < n)
    tl.store(
        dst + r * dst_m + c * dst_n, tl.load(src + r * src_m + c * src_n, mask=live), mask=live
    )


VIEWS = {
    "window": lambda t: t[3:16, 5:26],
    "transposed": lambda t: t.T[:13, :21],
    "stepped": lambda t: t[1:27:2, 2:65:3],
    "expanded": lambda t: t[:13, 4:5].expand(13, 21),
}


@pytest.mark.parametrize(
    "src, dst", [("window", "transposed"), ("transposed", "stepped"), ("expanded", "window")]
)
def test_non_contiguous_views(src, dst):
    x, out, expected = torch.randn(30, 70), output(30, 70), torch.full((30, 70), float(SENTINEL))
    a, b = VIEWS[src](dev(x)), VIEWS[dst](out)
    copy_2d_kernel[(2, 2)](a, b, 13, 21, *a.stride(), *b.stride(), BM=8, BN=16)
    VIEWS[dst](expected).copy_(VIEWS[src](x))
    check(out, expected)


@triton.jit
def outer_difference_kernel(u, v, out, m, n, BM: tl.constexpr, BN: tl.constexpr):
    r, c = tl.arange(0, BM), tl.arange(0, BN)
    d = tl.load(u + r, mask=r < m, other=0)[:, None] - tl.load(v + c, mask=c < n, other=0)[None, :]
    tl.store(out + r[:, None] * n + c, d, mask=(r < m)[:, None] & (c < n))


def test_broadcast_of_a_row_and_a_column():
    u, v, out = torch.randn(7), torch.randn(19), output(7, 19)
    outer_difference_kernel[(1,)](dev(u), dev(v), out, 7, 19, 8, 32)
    check(out, u[:, None] - v)


@triton.jit
def softmax_kernel(x, out, n, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + c
    v = tl.load(x + at, mask=c < n, other=-float("inf"))
    e = tl.exp(v - tl.max(v))
    tl.store(out + at, e / tl.sum(e), mask=c < n)


@pytest.mark.parametrize("n", [3, 200])
def test_softmax(n):
    x, out = (
        torch.randn(5, n) * 3 - 200,
        output(5, n),
    )  # underflows unless the maximum is subtracted
    softmax_kernel[(5,)](dev(x), out, n, triton.next_power_of_2(n))
    check(out, x.double().softmax(1), tol=1e-6)  # a few ulps of values below 1


@triton.jit
def layernorm_kernel(x, weight, bias, out, n, eps, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    live, at = c < n, tl.program_id(0) * n + c
    v = tl.load(x + at, mask=live, other=0).to(tl.float32)
    centred = tl.where(live, v - tl.sum(v) / n, 0.0)
    normed = centred / tl.sqrt(tl.sum(centred * centred) / n + eps)
    tl.store(
        out + at, normed * tl.load(weight + c, mask=live) + tl.load(bias + c, mask=live), mask=live
    )


def test_layernorm():
    x, w, b, out = torch.randn(6, 100) + 2, torch.randn(100), torch.randn(100), output(6, 100)
    layernorm_kernel[(6,)](dev(x), dev(w), dev(b), out, 100, 1e-5, 128)
    check(
        out, F.layer_norm(x.double(), (100,), w.double(), b.double()), tol=1e-5
    )  # f32 sums of 100 terms


@triton.jit
def matmul_kernel(a, b, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    r = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    c = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    d = tl.arange(0, BK)
    a_tile, b_tile = a + r * k + d[None, :], b + d[:, None] * n + c
    acc = tl.zeros([BM, BN], tl.float32)
    for done in range(0, k, BK):
        left = tl.load(a_tile, mask=(r < m) & (d[None, :] < k - done), other=0.0)
        right = tl.load(b_tile, mask=(d[:, None] < k - done) & (c < n), other=0.0)
        acc += tl.dot(left, right, input_precision="ieee")
        a_tile += BK
        b_tile += BK * n
    tl.store(out + r * n + c, acc, mask=(r < m) & (c < n))


@pytest.mark.parametrize("m, n, k", [(32, 32, 32), (37, 45, 50), (1, 3, 5)])
def test_tiled_matmul(m, n, k):
    a, b, out = torch.randn(m, k), torch.randn(k, n), output(m, n)
    matmul_kernel[(triton.cdiv(m, 16), triton.cdiv(n, 32))](
        dev(a), dev(b), out, m, n, k, 16, 32, 16
    )
    check(out, a.double() @ b.double(), tol=2e-5)  # f32 sums of at most 50 products


@triton.jit
def argmax_kernel(x, out, n, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(out + row, tl.argmax(tl.load(x + row * n + c, mask=c < n, other=-float("inf")), 0))


def test_argmax():
    x, out = torch.randn(9, 77) - 10, output(9, dtype=torch.int64)
    argmax_kernel[(9,)](dev(x), out, 77, 128)
    check(out, x.argmax(1))


@triton.jit
def for_kernel(out, start, stop, STEP: tl.constexpr):
    lanes = tl.arange(0, 8)
    acc = lanes
    for i in range(start, stop, STEP):
        acc = acc * 2 + i
    tl.store(out + lanes, acc)


@pytest.mark.parametrize(
    "start, stop, step", [(-4, 11, 3), (9, -2, -2), (5, 2, 1)], ids=["up", "down", "empty"]
)
def test_for_loop(start, stop, step):
    out, expected = output(8, dtype=torch.int32), torch.arange(8)
    for_kernel[(1,)](out, start, stop, step)
    for i in range(start, stop, step):
        expected = expected * 2 + i
    check(out, expected)


@triton.jit
def collatz_kernel(out):
    value, steps = tl.program_id(0) + 1, 0
    while value != 1:
        if value % 2 == 0:
            value = value // 2
        else:
            value = 3 * value + 1
        steps += 1
    tl.store(out + tl.program_id(0), steps)


def test_while_loop_with_if():
    out = output(10, dtype=torch.int32)
    collatz_kernel[(10,)](out)
    check(out, [0, 1, 7, 2, 5, 8, 16, 3, 19, 6])

"""tl.dot and tl.dot_scaled."""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, dev, output

pytestmark = pytest.mark.kernel


F32_TOL = 3e-5  # f32 accumulation of at most 64 products of unit normals


@triton.jit
def tile(ROWS: tl.constexpr, COLS: tl.constexpr):
    return tl.arange(0, ROWS)[:, None] * COLS + tl.arange(0, COLS)[None, :]


@triton.jit
def dot_kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    tl.store(
        out + tile(M, N),
        tl.dot(tl.load(a + tile(M, K)), tl.load(b + tile(K, N)), input_precision="ieee"),
    )


@pytest.mark.parametrize(
    "name, m, n, k",
    [
        ("float32", 16, 16, 16),
        ("float32", 64, 16, 32),
        ("float16", 16, 64, 64),
        ("bfloat16", 32, 32, 32),
    ],
)
def test_float_dot_accumulates_in_f32(name, m, n, k):
    a, b, out = (
        torch.randn(m, k).to(getattr(torch, name)),
        torch.randn(k, n).to(getattr(torch, name)),
        output(m, n),
    )
    dot_kernel[(1,)](dev(a), dev(b), out, m, n, k)
    check(out, a.double() @ b.double(), F32_TOL)


def test_f64_dot():
    (a, b), out = torch.randn(2, 16, 16, dtype=torch.float64), output(16, 16, dtype=torch.float64)
    dot_kernel[(1,)](dev(a), dev(b), out, 16, 16, 16)
    check(out, a @ b, tol=1e-13)  # f64 sums of 16 products


def test_int8_dot_accumulates_in_int32():
    a, b = (
        torch.randint(-128, 128, (16, 64), dtype=torch.int8),
        torch.randint(-128, 128, (64, 32), dtype=torch.int8),
    )
    a[0], b[:, 0] = -128, -128
    out = output(16, 32, dtype=torch.int32)
    dot_kernel[(1,)](dev(a), dev(b), out, 16, 32, 64)
    check(out, a.long() @ b.long())


def test_fp8_dot():
    (a, b), out = (
        torch.randint(-4, 5, (2, 32, 32)).float(),
        output(32, 32),
    )  # small integers: exact throughout
    dot_kernel[(1,)](dev(a.to(torch.float8_e4m3fn)), dev(b.to(torch.float8_e5m2)), out, 32, 32, 32)
    check(out, a @ b)


@triton.jit
def batched_kernel(a, b, out, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    batch = tl.arange(0, B)[:, None, None]
    left, right = (
        tl.load(a + batch * M * K + tile(M, K)[None]),
        tl.load(b + batch * K * N + tile(K, N)[None]),
    )
    tl.store(out + batch * M * N + tile(M, N)[None], tl.dot(left, right, input_precision="ieee"))


def test_batched_dot():
    a, b, out = torch.randn(4, 16, 32), torch.randn(4, 32, 16), output(4, 16, 16)
    batched_kernel[(1,)](dev(a), dev(b), out, 4, 16, 16, 32)
    check(out, a.double() @ b.double(), F32_TOL)


@triton.jit
def accumulator_kernel(a, b, c, out, steps, N: tl.constexpr):
    start = tl.load(c + tile(N, N))
    acc, previous = (
        start,
        tl.zeros_like(start),
    )  # the front end carries `previous` only if it starts as another value
    for s in range(steps):
        previous = acc
        left, right = tl.load(a + s * N * N + tile(N, N)), tl.load(b + s * N * N + tile(N, N))
        acc = tl.dot(left, right, acc, input_precision="ieee")
    tl.store(out + tile(N, N), acc)
    tl.store(out + N * N + tile(N, N), previous)
    tl.store(out + 2 * N * N + tile(N, N), start)


@pytest.mark.parametrize("name", ["float32", "float16"])
def test_accumulator_keeps_its_earlier_values(name):
    a, b = torch.randint(-4, 5, (2, 3, 16, 16)).to(
        getattr(torch, name)
    )  # small integers: exact throughout
    c = torch.randint(-4, 5, (16, 16)).to(a.dtype)
    out = output(3, 16, 16, dtype=a.dtype)
    accumulator_kernel[(1,)](dev(a), dev(b), dev(c), out, 3, 16)
    partial = c + (a.double() @ b.double()).cumsum(0)
    check(out, torch.stack([partial[2], partial[1], c]))


@triton.jit
def transposed_kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    left = tl.trans(tl.load(a + tile(K, M)))  # a transposed value
    right = tl.load(
        b + tl.arange(0, K)[:, None] + tl.arange(0, N)[None, :] * K
    )  # a transposing load
    tl.store(out + tile(N, M), tl.dot(left, right, input_precision="ieee").T)


def test_transposed_operands_and_result():
    a, b, out = torch.randn(64, 16), torch.randn(32, 64), output(32, 16)
    transposed_kernel[(1,)](dev(a), dev(b), out, 16, 32, 64)
    check(out, b.double() @ a.double(), F32_TOL)


@triton.jit
def chained_kernel(a, b, out, N: tl.constexpr):
    x, y = tl.load(a + tile(N, N)), tl.load(b + tile(N, N))
    hidden = tl.maximum(tl.dot(x, y, input_precision="ieee"), 0.0)
    tl.store(out + tile(N, N), tl.dot(hidden, hidden, hidden, input_precision="ieee"))


def test_chained_dots_sharing_every_operand():
    (a, b), out = (
        torch.randint(-4, 5, (2, 32, 32)).float(),
        output(32, 32),
    )  # small integers: exact throughout
    chained_kernel[(1,)](dev(a), dev(b), out, 32)
    hidden = (a @ b).relu()
    check(out, hidden @ hidden + hidden)


@triton.jit
def scaled_kernel(
    a, a_scale, b, b_scale, out, FORMAT: tl.constexpr, PACK: tl.constexpr, N: tl.constexpr
):
    left, left_scale = tl.load(a + tile(N, 64 // PACK)), tl.load(a_scale + tile(N, 2))
    right, right_scale = tl.load(b + tile(64, N)), tl.load(b_scale + tile(N, 2))
    tl.store(out + tile(N, N), tl.dot_scaled(left, left_scale, FORMAT, right, right_scale, "e5m2"))


@pytest.mark.parametrize("fmt", ["e4m3", "e2m1"])
def test_dot_scaled(fmt):
    magnitudes = torch.tensor(
        [0, 0.5, 1, 1.5, 2, 3, 4, 6]
    )  # all of e2m1; products and sums are exact
    codes, b = torch.randint(0, 16, (32, 64)), torch.randint(-2, 3, (64, 32)).float()
    a = torch.cat([magnitudes, -magnitudes])[codes]
    a_scale, b_scale = torch.randint(126, 129, (2, 32, 2), dtype=torch.uint8)
    stored = (
        (codes[:, ::2] | codes[:, 1::2] << 4).byte() if fmt == "e2m1" else a.to(torch.float8_e4m3fn)
    )
    out = output(32, 32)
    operands = map(dev, (stored, a_scale, b.to(torch.float8_e5m2), b_scale))
    scaled_kernel[(1,)](*operands, out, fmt, 64 // stored.shape[1], 32)
    left, right = ((s.double() - 127).exp2().repeat_interleave(32, 1) for s in (a_scale, b_scale))
    check(out, (a * left) @ (b * right.T))

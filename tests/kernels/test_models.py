"""Kernels of the kind found in real models, against torch in f64."""

import math

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from support.tensors import check, dev, output

pytestmark = pytest.mark.kernel


TOL = 3e-5  # f32 sums of at most a few hundred terms of order 1, and exp or rsqrt to a few ulps


def leaves(*tensors):
    return [t.double().requires_grad_() for t in tensors]


@triton.jit
def load_rows(x, rows, n, D: tl.constexpr):
    return tl.load(
        x + rows[:, None] * D + tl.arange(0, D)[None, :], mask=rows[:, None] < n, other=0.0
    )


@triton.jit
def store_rows(x, rows, n, value, D: tl.constexpr):
    tl.store(x + rows[:, None] * D + tl.arange(0, D)[None, :], value, mask=rows[:, None] < n)


@triton.jit
def attention_forward_kernel(Q, K, V, Out, LSE, n, scale, D: tl.constexpr, B: tl.constexpr):
    first, head = tl.program_id(0) * B, tl.program_id(1)
    rows, base = first + tl.arange(0, B), head * n * D
    q = load_rows(Q + base, rows, n, D)
    peak, mass, acc = (
        tl.full([B], -float("inf"), tl.float32),
        tl.zeros([B], tl.float32),
        tl.zeros([B, D], tl.float32),
    )
    for start in range(0, first + B, B):
        cols = start + tl.arange(0, B)
        scores = tl.dot(q, load_rows(K + base, cols, n, D).T, input_precision="ieee") * scale
        scores = tl.where(cols[None, :] <= rows[:, None], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        p, fade = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        acc = tl.dot(
            p.to(q.dtype),
            load_rows(V + base, cols, n, D),
            acc * fade[:, None],
            input_precision="ieee",
        )
        peak, mass = new_peak, mass * fade + tl.sum(p, 1)
    store_rows(Out + base, rows, n, acc / mass[:, None], D)
    tl.store(LSE + head * n + rows, peak + tl.log(mass), mask=rows < n)


def attention_reference(q, k, v, scale):
    future = torch.ones(q.shape[1], q.shape[1], dtype=torch.bool).triu(1)
    scores = (q @ k.mT * scale).masked_fill(future, -math.inf)
    return scores.softmax(-1) @ v, scores.logsumexp(-1)


@pytest.mark.parametrize(
    "name, tol", [("float32", TOL), ("float16", 2e-3)]
)  # f16 rounds p and the output
def test_causal_attention_forward(name, tol):
    q, k, v = torch.randn(3, 2, 41, 32).to(getattr(torch, name))
    out, lse = output(2, 41, 32, dtype=q.dtype), output(2, 41)
    attention_forward_kernel[(3, 2)](dev(q), dev(k), dev(v), out, lse, 41, 0.2, 32, 16)
    expected, expected_lse = attention_reference(*leaves(q, k, v), 0.2)
    check(out, expected, tol)
    check(lse, expected_lse, TOL)


@triton.jit
def attention_backward_kernel(
    Q, K, V, Out, LSE, DO, DQ, DK, DV, n, scale, D: tl.constexpr, B: tl.constexpr
):
    first, head = tl.program_id(0) * B, tl.program_id(1)
    cols, base = first + tl.arange(0, B), head * n * D
    k, v = load_rows(K + base, cols, n, D), load_rows(V + base, cols, n, D)
    dk, dv = tl.zeros([B, D], tl.float32), tl.zeros([B, D], tl.float32)
    for start in range(first, n, B):
        rows = start + tl.arange(0, B)
        q, do = load_rows(Q + base, rows, n, D), load_rows(DO + base, rows, n, D)
        lse = tl.load(LSE + head * n + rows, mask=rows < n, other=float("inf"))
        p = tl.exp(tl.dot(q, k.T, input_precision="ieee") * scale - lse[:, None])
        p = tl.where(cols[None, :] <= rows[:, None], p, 0.0)
        delta = tl.sum(do * load_rows(Out + base, rows, n, D), 1)
        ds = p * (tl.dot(do, v.T, input_precision="ieee") - delta[:, None]) * scale
        dv += tl.dot(p.T, do, input_precision="ieee")
        dk += tl.dot(ds.T, q, input_precision="ieee")
        dq = tl.dot(ds, k, input_precision="ieee")
        tl.atomic_add(
            DQ + base + rows[:, None] * D + tl.arange(0, D)[None, :], dq, mask=rows[:, None] < n
        )
    store_rows(DK + base, cols, n, dk, D)
    store_rows(DV + base, cols, n, dv, D)


def test_causal_attention_backward():
    q, k, v, do = torch.randn(4, 2, 41, 16)
    inputs = leaves(q, k, v)
    o, lse = attention_reference(*inputs, 0.25)
    grads = output(2, 41, 16).zero_(), output(2, 41, 16), output(2, 41, 16)
    saved = [dev(t.detach().float()) for t in (q, k, v, o, lse, do)]
    attention_backward_kernel[(3, 2)](*saved, *grads, 41, 0.25, 16, 16)
    for grad, expected in zip(grads, torch.autograd.grad(o, inputs, do.double())):
        check(grad, expected, TOL)


@triton.jit
def rmsnorm_forward_kernel(X, W, Y, R, n, eps, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * n + c, mask=c < n, other=0.0).to(tl.float32)
    r = tl.rsqrt(tl.sum(x * x) / n + eps)
    tl.store(R + row, r)
    tl.store(Y + row * n + c, x * r * tl.load(W + c, mask=c < n), mask=c < n)


@pytest.mark.parametrize("name, tol", [("float32", TOL), ("bfloat16", 2**-7)])  # one bf16 ulp
def test_rmsnorm_forward(name, tol):
    x, w = torch.randn(5, 100).to(getattr(torch, name)), torch.randn(100)
    y, r = output(5, 100, dtype=x.dtype), output(5)
    rmsnorm_forward_kernel[(5,)](dev(x), dev(w), y, r, 100, 1e-3, 128)
    check(y, F.rms_norm(x.double(), (100,), w.double(), 1e-3), tol)
    check(r, (x.double().square().mean(1) + 1e-3).rsqrt(), TOL)


@triton.jit
def rmsnorm_backward_kernel(X, W, R, DY, DX, DW, m, n, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    w, dw = tl.load(W + c, mask=c < n, other=0.0), tl.zeros([BLOCK], tl.float32)
    for row in range(tl.program_id(0), m, tl.num_programs(0)):
        r = tl.load(R + row)
        normed = tl.load(X + row * n + c, mask=c < n, other=0.0) * r
        dy = tl.load(DY + row * n + c, mask=c < n, other=0.0)
        tl.store(DX + row * n + c, r * (dy * w - normed * tl.sum(dy * w * normed) / n), mask=c < n)
        dw += dy * normed
    tl.atomic_add(DW + c, dw, mask=c < n)


def test_rmsnorm_backward():
    (x, dy), w, dx, dw = (
        torch.randn(2, 7, 100),
        torch.randn(100),
        output(7, 100),
        output(100).zero_(),
    )
    r = (x.square().mean(1) + 1e-3).rsqrt()
    rmsnorm_backward_kernel[(3,)](dev(x), dev(w), dev(r), dev(dy), dx, dw, 7, 100, 128)
    x, w = leaves(x, w)
    F.rms_norm(x, (100,), w, 1e-3).backward(dy.double())
    check(dx, x.grad, TOL)
    check(dw, w.grad, TOL)


@triton.jit
def rope_kernel(X, heads, HEADS: tl.constexpr, HALF: tl.constexpr):
    position, h, d = tl.program_id(0), tl.arange(0, HEADS)[:, None], tl.arange(0, HALF)[None, :]
    angle = position * tl.exp2(d * (-8.0 / HALF))
    at = X + (position * heads + h) * 2 * HALF + d
    real, imaginary = tl.load(at, mask=h < heads), tl.load(at + HALF, mask=h < heads)
    tl.debug_barrier()
    tl.store(at, real * tl.cos(angle) - imaginary * tl.sin(angle), mask=h < heads)
    tl.store(at + HALF, real * tl.sin(angle) + imaginary * tl.cos(angle), mask=h < heads)


def test_rope_in_place():
    x = torch.randn(9, 3, 32)
    buffer = output(9, 3, 32).copy_(x)
    rope_kernel[(9,)](buffer, 3, 4, 16)
    angle = torch.arange(9)[:, None, None] * 256.0 ** (-torch.arange(16).double() / 16)
    turned = torch.complex(*x.double().chunk(2, -1)) * (1j * angle).exp()
    check(buffer, torch.cat([turned.real, turned.imag], -1), TOL)


@triton.jit
def swiglu_kernel(X, Y, n, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(X + row * 2 * n + c, mask=c < n).to(tl.float32)
    tl.store(
        Y + row * n + c,
        gate * tl.sigmoid(gate) * tl.load(X + (row * 2 + 1) * n + c, mask=c < n),
        mask=c < n,
    )


def test_swiglu():
    x, y = (torch.randn(4, 140) * 3).half(), output(4, 70, dtype=torch.float16)
    swiglu_kernel[(4, 3)](dev(x), y, 70, 32)
    check(y, F.silu(x[:, :70].double()) * x[:, 70:], tol=2**-10)  # one f16 ulp


@triton.jit
def cross_entropy_kernel(Logits, Labels, Loss, Grad, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    label, Logits = tl.load(Labels + row), Logits + row * n
    peak, mass = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK)
        x = tl.load(Logits + c, mask=c < n, other=-float("inf"))
        new_peak = tl.maximum(peak, tl.max(x))
        peak, mass = new_peak, mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(x - new_peak))
    lse = peak + tl.log(mass)
    tl.store(
        Loss + row,
        tl.where(label >= 0, lse - tl.load(Logits + label, mask=label >= 0, other=0.0), 0.0),
    )
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK)
        p = tl.exp(tl.load(Logits + c, mask=c < n, other=0.0) - lse)
        tl.store(
            Grad + row * n + c,
            tl.where(label >= 0, p - (c == label).to(tl.float32), 0.0),
            mask=c < n,
        )


def test_cross_entropy_with_an_ignored_label():
    logits, labels, loss, grad = (
        torch.randn(4, 150) * 4,
        torch.tensor([0, 149, -100, 64]),
        output(4),
        output(4, 150),
    )
    cross_entropy_kernel[(4,)](dev(logits), dev(labels), loss, grad, 150, 64)
    (logits,) = leaves(logits)
    expected = F.cross_entropy(logits, labels, reduction="none")
    check(loss, expected, TOL)
    check(grad, torch.autograd.grad(expected.sum(), logits)[0], TOL)


@triton.jit
def int4_gemv_kernel(Packed, Scales, X, Y, m, k, BM: tl.constexpr, GROUP: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    acc = tl.zeros([BM], tl.float32)
    for g in range(k // GROUP):
        c = g * GROUP + tl.arange(0, GROUP)
        words = tl.load(Packed + rows[:, None] * (k // 8) + c // 8, mask=rows[:, None] < m, other=0)
        weights = ((words >> (c % 8 * 4)) & 15) - 8
        scale = tl.load(Scales + rows * (k // GROUP) + g, mask=rows < m, other=0.0)
        acc += tl.sum(weights * tl.load(X + c), 1) * scale
    tl.store(Y + rows, acc, mask=rows < m)


def test_int4_gemv():
    codes, scales, x, y = (
        torch.randint(0, 16, (21, 96)),
        (torch.rand(21, 3) / 4).half(),
        torch.randn(96),
        output(21),
    )
    packed = (codes.view(21, 12, 8) << 4 * torch.arange(8)).sum(-1).int()
    int4_gemv_kernel[(3,)](dev(packed), dev(scales), dev(x), y, 21, 96, 8, 32)
    check(y, (codes - 8) * scales.double().repeat_interleave(32, 1) @ x.double(), TOL)


@triton.jit
def embedding_kernel(Table, Tokens, Out, n, D: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tokens = tl.load(Tokens + i, mask=i < n, other=0)
    store_rows(Out, i, n, tl.load(Table + tokens[:, None] * D + tl.arange(0, D)[None, :]), D)


def test_embedding():
    table, tokens, out = (
        torch.randn(50, 32).half(),
        torch.randint(0, 50, (19,)),
        output(19, 32, dtype=torch.float16),
    )
    embedding_kernel[(3,)](dev(table), dev(tokens), out, 19, 32, 8)
    check(out, table[tokens])


@triton.jit
def conv3x3_kernel(X, W, Y, channels, h, w, filters, oh, ow, stride, B: tl.constexpr):
    pixel, image = tl.program_id(0) * B + tl.arange(0, B)[:, None], tl.program_id(1)
    f, depth = tl.arange(0, B)[None, :], channels * 9
    acc = tl.zeros([B, B], tl.float32)
    for start in range(0, depth, B):
        k = start + tl.arange(0, B)
        y, x = pixel // ow * stride + k // 3 % 3 - 1, pixel % ow * stride + k % 3 - 1
        inside = (y >= 0) & (y < h) & (x >= 0) & (x < w) & (k < depth)
        patch = tl.load(X + ((image * channels + k // 9) * h + y) * w + x, mask=inside, other=0.0)
        weights = tl.load(
            W + f * depth + k[:, None], mask=(f < filters) & (k[:, None] < depth), other=0.0
        )
        acc = tl.dot(patch, weights, acc, input_precision="ieee")
    tl.store(
        Y + (image * filters + f) * oh * ow + pixel, acc, mask=(pixel < oh * ow) & (f < filters)
    )


def test_conv2d_as_implicit_gemm():
    x, w, y = torch.randn(2, 3, 9, 11), torch.randn(10, 3, 3, 3), output(2, 10, 5, 6)
    conv3x3_kernel[(2, 2)](dev(x), dev(w), y, 3, 9, 11, 10, 5, 6, 2, 16)
    check(y, F.conv2d(x.double(), w.double(), stride=2, padding=1), TOL)


@triton.jit
def selective_scan_kernel(U, Delta, A, B, C, Y, steps, D: tl.constexpr, S: tl.constexpr):
    d, s = tl.arange(0, D), tl.arange(0, S)
    a, state = tl.load(A + d[:, None] * S + s), tl.zeros([D, S], tl.float32)
    for t in range(tl.program_id(0) * steps, (tl.program_id(0) + 1) * steps):
        delta = tl.log(1 + tl.exp(tl.load(Delta + t * D + d)))[:, None]
        state = tl.exp(delta * a) * state + delta * tl.load(U + t * D + d)[:, None] * tl.load(
            B + t * S + s
        )
        tl.store(Y + t * D + d, tl.sum(state * tl.load(C + t * S + s), 1))


def test_selective_scan():
    (u, delta), a, (b, c) = (
        torch.randn(2, 2, 13, 8),
        -torch.rand(8, 4) - 0.1,
        torch.randn(2, 2, 13, 4),
    )
    y = output(2, 13, 8)
    selective_scan_kernel[(2,)](*map(dev, (u, delta, a, b, c)), y, 13, 8, 4)
    state, rows = 0, []
    for t in range(13):
        step = F.softplus(delta[:, t, :, None].double())
        state = (step * a).exp() * state + step * u[:, t, :, None] * b[:, t, None]
        rows.append((state * c[:, t, None]).sum(-1))
    check(y, torch.stack(rows, 1), TOL)

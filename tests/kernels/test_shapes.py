"""Operations that rearrange a block. They only move data, so every comparison is exact."""

import math

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from support.tensors import check, dev, output, read, write

pytestmark = pytest.mark.kernel


def distinct(*shape):
    return torch.randperm(math.prod(shape)).view(shape).float() - 500


@triton.jit
def permute_kernel(x, out, SHAPE: tl.constexpr, ORDER: tl.constexpr):
    write(out, tl.permute(read(x, SHAPE), ORDER))


@pytest.mark.parametrize(
    "shape, order", [((8, 32), (1, 0)), ((2, 4, 8), (2, 0, 1)), ((2, 4, 8, 2), (1, 3, 0, 2))]
)
def test_permute(shape, order):
    x = distinct(*shape)
    out = output(*x.permute(order).shape)
    permute_kernel[(1,)](dev(x), out, shape, order)
    check(out, x.permute(order))


@triton.jit
def symmetrise_kernel(x, out):
    at = tl.arange(0, 4)[:, None] * 64 + tl.arange(0, 64)[None, :]
    square = tl.load(x + at).T.reshape(16, 16)
    tl.store(out + at, (square - tl.trans(square)).reshape(4, 64))


def test_reshape_of_a_transposed_block():
    x, out = distinct(4, 64), output(4, 64)
    symmetrise_kernel[(1,)](dev(x), out)
    square = x.T.reshape(16, 16)
    check(out, (square - square.T).reshape(4, 64))


@triton.jit
def pointer_shape_kernel(x, out, n):
    i = tl.arange(0, 64)
    write(out, tl.load((x + i).reshape(4, 16).T, mask=(i < n).reshape(4, 16).T, other=0.0))


def test_reshape_and_transpose_of_pointers_and_masks():
    x, out = distinct(41), output(16, 4)
    pointer_shape_kernel[(1,)](dev(x), out, 41)
    check(out, F.pad(x, (0, 23)).view(4, 16).T)


@triton.jit
def split_join_kernel(x, swapped, first, SHAPE: tl.constexpr):
    a, b = tl.split(read(x, SHAPE))
    write(swapped, tl.join(b, a))
    write(first, a)


@pytest.mark.parametrize("shape", [(16, 2), (2, 4, 4, 2)])
def test_split_and_join(shape):
    x, swapped, first = distinct(*shape), output(*shape), output(*shape[:-1])
    split_join_kernel[(1,)](dev(x), swapped, first, shape)
    check(swapped, x.flip(-1))
    check(first, x[..., 0])


@triton.jit
def combine_kernel(x, y, woven, tall, wide):
    a, b = read(x, (4, 8)), read(y, (4, 8))
    write(woven, tl.interleave(a, b))
    write(tall, tl.cat(a, b, dim=0))
    write(wide, tl.cat(a, b, dim=1))


def test_interleave_and_cat():
    (a, b), woven, tall, wide = distinct(2, 4, 8), output(4, 16), output(8, 8), output(4, 16)
    combine_kernel[(1,)](dev(a), dev(b), woven, tall, wide)
    check(woven, torch.stack([a, b], -1).view(4, 16))
    check(tall, torch.cat([a, b], 0))
    check(wide, torch.cat([a, b], 1))


@triton.jit
def flip_kernel(x, out, DIM: tl.constexpr):
    write(out, tl.flip(read(x, (4, 2, 8)), DIM))


@pytest.mark.parametrize("dim", [0, 2])
def test_flip(dim):
    x, out = distinct(4, 2, 8), output(4, 2, 8)
    flip_kernel[(1,)](dev(x), out, dim)
    check(out, x.flip(dim))


@triton.jit
def gather_kernel(x, index, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    write(out, tl.gather(read(x, (8, 16)), read(index, SHAPE), AXIS))


@pytest.mark.parametrize("shape, axis", [((16, 16), 0), ((8, 4), 1)])
def test_gather(shape, axis):
    x, out = distinct(8, 16), output(*shape)
    index = torch.randint(0, x.shape[axis], shape)
    gather_kernel[(1,)](dev(x), dev(index.int()), out, shape, axis)
    check(out, x.gather(axis, index))


@triton.jit
def broadcast_kernel(x, y, total, repeated):
    a, b = tl.expand_dims(read(x, (2, 8)), (1, 3)), read(y, (4, 4))[None, :, None, :]
    write(total, a * 1024 + b)
    write(repeated, tl.broadcast_to(a, (2, 4, 8, 4)))


def test_broadcast_to_rank_four():
    x, y, total, repeated = distinct(2, 8), distinct(4, 4), output(2, 4, 8, 4), output(2, 4, 8, 4)
    broadcast_kernel[(1,)](dev(x), dev(y), total, repeated)
    check(total, x[:, None, :, None] * 1024 + y[None, :, None, :])
    check(repeated, x[:, None, :, None].expand(2, 4, 8, 4))


@triton.jit
def histogram_kernel(x, every, some, BINS: tl.constexpr):
    v = read(x, (256,))
    write(every, tl.histogram(v, BINS))
    write(some, tl.histogram(v, BINS, mask=tl.arange(0, 256) % 3 == 0))


def test_histogram():
    x = torch.randint(0, 32, (256,), dtype=torch.int32)
    every, some = output(32, dtype=torch.int32), output(32, dtype=torch.int32)
    histogram_kernel[(1,)](dev(x), every, some, 32)
    check(every, x.bincount(minlength=32))
    check(some, x[::3].bincount(minlength=32))


@triton.jit
def sort_kernel(x, ordered, best, DESCENDING: tl.constexpr):
    v = read(x, (2, 16))
    write(ordered, tl.sort(v, descending=DESCENDING))
    write(best, tl.topk(v, 4))


@pytest.mark.parametrize("name, descending", [("float32", False), ("int32", True)])
def test_sort_and_topk(name, descending):
    x = (torch.randn(2, 16) * 4).to(getattr(torch, name))
    ordered, best = output(2, 16, dtype=x.dtype), output(2, 4, dtype=x.dtype)
    sort_kernel[(1,)](dev(x), ordered, best, descending)
    check(ordered, x.sort(descending=descending).values)
    check(best, x.topk(4).values)

"""Dots of every type and scaled dots of every format. All the numbers are exact."""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def dot_kernel(a, b, c, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    write(out, tl.dot(read(a, A), read(b, B), read(c, C), out_dtype=out.dtype.element_ty))


@pytest.mark.parametrize(
    "left, right, total, batch, m, n, k",
    [
        ("float32", "float32", "float32", (), 1, 1, 1),
        ("float32", "float32", "float32", (2, 2), 4, 8, 2),
        ("float64", "float64", "float64", (2,), 2, 32, 8),
        ("float16", "float16", "float16", (), 16, 4, 32),
        ("float16", "float16", "float32", (), 1, 64, 16),
        ("bfloat16", "bfloat16", "float32", (), 32, 1, 16),
        ("int8", "int8", "int32", (2,), 8, 16, 4),
        ("float8_e4m3fn", "float8_e4m3fn", "float16", (), 16, 16, 32),
        ("float8_e5m2", "float8_e4m3fn", "float32", (), 4, 16, 32),
        ("float8_e4m3fnuz", "float8_e5m2fnuz", "float32", (), 16, 8, 32),
    ],
)
def test_dot_adds_to_its_accumulator(left, right, total, batch, m, n, k):
    shapes = (*batch, m, k), (*batch, k, n), (*batch, m, n)
    a, b, c = (torch.randint(-4, 5, shape).double() for shape in shapes)
    operands = [x.to(getattr(torch, name)) for x, name in [(a, left), (b, right), (c, total)]]
    out = output(*c.shape, dtype=operands[2].dtype)
    dot_kernel[(1,)](*operands, out, *shapes)
    check(out, a @ b + c)


FORMATS = {
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
}
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def encoded(name, shape, packed_axis):
    """Random numbers, and the same as stored in a format."""
    codes = torch.randint(16, shape)
    numbers = torch.cat([E2M1, -E2M1])[codes]
    if name != "e2m1":
        return numbers.double(), numbers.to(FORMATS[name])
    low, high = codes.unflatten(packed_axis, (-1, 2)).unbind(packed_axis)
    return numbers.double(), (low | high << 4).byte()


def scales(kind, shape):
    """A factor for each number of a matrix [rows, k], and the scales that say so."""
    if kind is None:
        return torch.ones(shape), None
    group = 32 if kind == "e8m0" else 16
    powers = torch.randint(-1, 2, (*shape[:-1], shape[-1] // group))
    factors = powers.exp2() * (1 if kind == "e8m0" else 1.5)
    stored = (powers + 127).byte() if kind == "e8m0" else factors.to(torch.float8_e4m3fn)
    return factors.repeat_interleave(group, -1), stored


@triton.jit
def scaled_kernel(pointers, out, SHAPES: tl.constexpr, NAMES: tl.constexpr, ALONG_K: tl.constexpr):
    a, b, c = read(pointers[0], SHAPES[0]), read(pointers[1], SHAPES[1]), read(out, SHAPES[4])
    a_scale = None if pointers[2] is None else read(pointers[2], SHAPES[2])
    b_scale = None if pointers[3] is None else read(pointers[3], SHAPES[3])
    product = tl.dot_scaled(
        a, a_scale, NAMES[0], b, b_scale, NAMES[1], c, lhs_k_pack=ALONG_K, rhs_k_pack=ALONG_K
    )
    write(out, product)


def launch_scaled(tensors, out, names, along_k=True):
    shapes = tuple(() if x is None else tuple(x.shape) for x in (*tensors, out))
    scaled_kernel[(1,)](tensors, out, shapes, names, along_k)


@pytest.mark.parametrize(
    "left, left_scale, right, right_scale, along_k, batch",
    [
        ("e2m1", "e8m0", "e2m1", "e8m0", True, ()),
        ("e2m1", "e8m0", "e2m1", "e8m0", False, ()),
        ("e2m1", "e4m3", "e2m1", "e4m3", True, ()),
        ("e5m2", "e8m0", "e4m3", "e8m0", True, (2,)),
        ("bf16", None, "e2m1", "e8m0", True, ()),
        ("e4m3", "e8m0", "fp16", None, True, ()),
    ],
)
def test_scaled_dot(left, left_scale, right, right_scale, along_k, batch):
    a, a_stored = encoded(left, (*batch, 8, 64), -1 if along_k else -2)
    b, b_stored = encoded(right, (*batch, 64, 16), -2 if along_k else -1)
    a_factor, a_scale = scales(left_scale, a.shape)
    b_factor, b_scale = scales(right_scale, b.mT.shape)
    out = output(*batch, 8, 16)
    expected = (a * a_factor) @ (b * b_factor.mT) + out
    launch_scaled((a_stored, b_stored, a_scale, b_scale), out, (left, right), along_k)
    check(out, expected)


def test_the_smallest_and_largest_scales_and_nan():
    ones, out = torch.ones(32, 32).to(torch.float8_e5m2), output(4, 1).zero_()
    a_scale = torch.tensor([[0], [1], [254], [255]], dtype=torch.uint8)
    b_scale = torch.tensor([[122]], dtype=torch.uint8)  # cancels the 32 terms
    launch_scaled((ones[:4], ones[0, :, None], a_scale, b_scale), out, ("e5m2", "e5m2"))
    check(out, [[2.0**-127], [2.0**-126], [2.0**127], [torch.nan]])


@triton.jit
def gathered_kernel(picks, out, WHICH: tl.constexpr):
    i = tl.arange(0, 16)
    table = i[:, None] * 3 + i[None, :]
    gathered = tl.gather(table, read(picks, [16, 16]), 1)
    if WHICH == "sum":
        ones = tl.full((16, 16), 1, tl.int8)
        write(out, tl.dot(ones, ones, gathered, out_dtype=tl.int32))
    else:
        write(out, tl.dot(gathered.to(tl.int8), table.to(tl.int8)))


@pytest.mark.parametrize("which", ["sum", "factor"])
def test_an_operand_gathered_from_index_arithmetic(which):
    picks, out = torch.randint(16, (16, 16), dtype=torch.int32), output(16, 16, dtype=torch.int32)
    table = torch.arange(16)[:, None] * 3 + torch.arange(16)
    gathered = table.gather(1, picks.long())
    gathered_kernel[(1,)](picks, out, which)
    check(out, gathered + 16 if which == "sum" else gathered @ table)

"""The rest of triton.language: reductions' corners, shapes, hints and printing."""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def spelled_maximum(a, b):
    return tl.where((a > b) | (a != a), a, b)


@triton.jit
def spelled_minimum(a, b):
    return tl.where(a >= b, b, a)


@triton.jit
def product(a, b):
    return a * b


@triton.jit
def corners_kernel(x, out):
    v = read(x, [4, 16])
    write(out, tl.max(v, 1))
    write(out + 4, tl.reduce(v, 1, spelled_maximum))
    write(out + 8, tl.sum(v, 1))
    write(out + 12, tl.reduce(v, 1, product))


def test_reductions_of_nan_and_infinity():
    nan, inf = torch.nan, torch.inf
    x, out = torch.tensor([nan, -inf, 0, 1]).repeat(16, 1).T.contiguous(), output(4, 4)
    x[3, 5] = nan
    corners_kernel[(1,)](x, out)
    check(out, [[nan, -inf, 0, 1], [nan, -inf, 0, nan], [nan, -inf, 0, nan], [nan, inf, 0, nan]])


@triton.jit
def spelled_kernel(x, out):
    v = read(x, [2, 4, 8])
    tl.store(out, tl.reduce(v, None, spelled_minimum))
    tl.store(out + 1, tl.reduce(v.to(tl.uint8), None, spelled_minimum))
    tl.store(out + 2, tl.reduce(v.to(tl.uint8), None, spelled_maximum))


def test_extrema_spelled_with_comparisons_respect_sign():
    x, out = torch.randint(-128, 128, (64,), dtype=torch.int8), output(3)
    spelled_kernel[(1,)](x, out)
    check(out, [x.min().item(), x.byte().min().item(), x.byte().max().item()])


@triton.jit
def counting_kernel(x, out, n):
    v = read(x, [64])
    write(out, tl.histogram(v, 8, mask=tl.arange(0, 64) < n))
    write(out + 8, tl.histogram(tl.full([32], 2, tl.int32), 8))


def test_histogram_drops_masked_and_outlying_values():
    x, out = torch.randint(-3, 12, (64,)).int(), output(2, 8, dtype=torch.int32)
    counting_kernel[(1,)](x, out, 50)
    check(out, torch.stack([(x[:50, None] == torch.arange(8)).sum(0), torch.eye(8)[2] * 32]))


@triton.jit
def lookup_kernel(x, indices, out):
    table, i = read(x, [512]), read(indices, [16])
    wild = tl.where(i < 250, i.to(tl.int64), 1 << 40)
    write(out, tl.gather(table, i, 0) + tl.where(i < 250, tl.gather(table, wild, 0), 0))


def test_gather_with_unsigned_indices_and_wild_ones_that_are_discarded():
    x, indices, out = torch.randn(512), torch.arange(240, 256).byte(), output(16)
    lookup_kernel[(1,)](x, indices, out)
    check(out, x[240:256] * torch.where(indices < 250, 2, 1))


@triton.jit
def shapes_kernel(x, out):
    v = read(x, [4, 8])
    write(out, tl.cat(v, -v, dim=1))
    write(out + 64, tl.cat(v, -v))
    write(out + 128, tl.ravel(tl.squeeze(tl.unsqueeze(v, 1), 1).T))
    write(out + 160, tl.bitonic_merge(tl.abs(tl.arange(0, 8) - 5)))
    first, second = tl.join(tl.load(x), tl.load(x + 1)).split()
    write(out + 168, tl.join(second, first))
    i, j = tl.swizzle2d(tl.arange(0, 4)[:, None], tl.arange(0, 4)[None, :], 4, 4, 2)
    write(out + 170, i * 4 + j)


def test_shapes():
    x, out = torch.randn(4, 8), output(186)
    shapes_kernel[(1,)](x, out)
    merged = torch.tensor([0, 1, 1, 2, 2, 3, 4, 5])
    swizzled = torch.arange(16).view(2, 2, 4).mT
    parts = torch.cat([x, -x], 1), x, -x, x.T, merged, x[0, [1, 0]], swizzled
    check(out, torch.cat([part.flatten() for part in parts]))


@triton.jit
def hints_kernel(x: tl.const, out, n):
    for start in tl.range(0, n, 16, flatten=True, warp_specialize=True, disable_licm=True):
        i = tl.max_contiguous(tl.multiple_of(start + tl.arange(0, 16), 16), 16)
        v = tl.load(x + i, cache_modifier=".cg", eviction_policy="evict_last", volatile=True)
        v = tl.expect_zero(v, i < 0) + tl.max_constancy(i // 4, 4)
        tl.debug_barrier()
        tl.store(out + i, v, cache_modifier=".wt", eviction_policy="evict_first")


def test_hints_for_gpus_change_nothing():
    x, out = torch.randn(48), output(48)
    hints_kernel[(1,)](x, out, 48, debug=True)
    check(out, x + torch.arange(48) // 4)


@triton.jit
def printing_kernel(x):
    v = read(x, [2, 1])
    tl.device_print("100%s sure")
    tl.device_print("both", v, v.to(tl.uint8))
    tl.device_print("bits", tl.load(x).to(tl.bfloat16), hex=True)
    tl.device_print("half", tl.load(x).to(tl.float16) * 0.5)
    tl.device_print("at", x)


def test_print_has_the_layout_of_a_gpu(capfd):
    x = torch.tensor([-3, 2**40 + 1])
    printing_kernel[(1,)](x)
    assert [line.removeprefix("pid (0, 0, 0)") for line in capfd.readouterr().out.splitlines()] == [
        " 100%s sure",
        " idx (0, 0) both: (operand 0) -3",
        f" idx (1, 0) both: (operand 0) {2**40 + 1}",
        " idx (0, 0) both: (operand 1) 253",
        " idx (1, 0) both: (operand 1) 1",
        " idx () bits: 0xc040",
        " idx () half: -1.500000",
        f" idx () at: {x.data_ptr():#x}",
    ]


@triton.jit
def bounded_kernel(x, out):
    v = read(x, [16])
    above, below = tl.maximum(v, 1.0), tl.minimum(v, -1.0)
    write(out, tl.where(above != above, 7.0, above) + tl.where(below == below, below, 9.0))


def test_a_bounded_value_is_not_taken_for_nan():
    """LLVM 21 gets this wrong for scalable vectors, unless it is told how to hold constants."""
    x, out = torch.randn(16) * 3, output(16)
    bounded_kernel[(1,)](x, out)
    check(out, x.clamp(min=1) + x.clamp(max=-1))

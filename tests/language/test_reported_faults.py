"""The kinds of fault that users of similar compilers have reported.

Three more concern the backend and are tested with it: an instruction that the CPU lacks, a setting
missing from the cache key, and a tensor past 2 GiB. Dots are in test_dots.py.
"""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, filled, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def tile_kernel(x, out, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    r, c = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    v = tl.load(x + r * COLUMNS + c, mask=(r < rows) & (c < columns), other=-1.0)
    tl.store(out + r * COLUMNS + c, v, mask=(r <= rows) & (c <= columns))


@pytest.mark.parametrize("shape", [(1, 16), (16, 1), (1, 1)])
def test_mask_with_an_axis_of_extent_one(shape):
    x = torch.randn(shape)
    for rows, columns in [(5, 5), (0, 5), (5, 0)]:
        out, expected = output(*shape), torch.full(shape, float(SENTINEL))
        tile_kernel[(1,)](x, out, rows, columns, *shape)
        expected[: rows + 1, : columns + 1] = -1
        expected[:rows, :columns] = x[:rows, :columns]
        check(out, expected)


@triton.jit
def centre_kernel(x, out):
    v = read(x, [4, 32])
    write(out, v - tl.sum(v, 1, keep_dims=True) + tl.sum(v, 0)[None, :] + tl.sum(v))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_sum_broadcast_back(dtype):
    x, out = torch.randint(-2, 3, (4, 32)).to(dtype), output(4, 32, dtype=dtype)
    centre_kernel[(1,)](x, out)
    check(out, x - x.sum(1, keepdim=True) + x.sum(0) + x.sum())


@triton.jit
def wrapping_kernel(x, out, shift, rows, columns):
    r, c = tl.arange(0, 8)[:, None], tl.arange(0, 32)[None, :]
    write(out, tl.load(x + (r + shift) % rows * columns + (c % 20 + r + shift) % columns % 6))


def test_several_remainders_in_one_address():
    x, out = torch.randn(5, 11), output(8, 32)
    wrapping_kernel[(1,)](x, out, 3, 5, 11)
    r, c = torch.arange(8)[:, None], torch.arange(32)
    check(out, x[(r + 3) % 5, (c % 20 + r + 3) % 11 % 6])


@triton.jit
def widening_kernel(x, out, stride, far):
    r, c = tl.arange(0, 4)[:, None], tl.arange(0, 16)[None, :]
    wide = (r.to(tl.int64) + far) * stride + c.to(tl.int64) - far.to(tl.int64) * stride
    wrapped = (c + 120).to(tl.int8).to(tl.int64) + 128  # wraps before it widens
    write(out, tl.load(x + wide) + tl.load(x + wrapped) + tl.load(x + (c + 250).to(tl.uint8)))


def test_indices_widened_to_64_bits():
    x, out = torch.randint(99, (256,)), output(4, 16, dtype=torch.int64)
    widening_kernel[(1,)](x, out, 20, 2**31 - 2)
    r, c = torch.arange(4)[:, None], torch.arange(16)
    check(out, x[r * 20 + c] + x[(c + 248) % 256] + x[(c + 250) % 256])


@triton.jit
def bool_kernel(flags, x, kept, flipped, count, n):
    i = tl.arange(0, 64)
    flag = tl.load(flags + i, mask=i < n, other=False)
    tl.store(kept + i, tl.load(x + i), mask=flag)
    tl.store(flipped + i, ~flag, mask=i < n)
    tl.store(count, tl.sum(flag.to(tl.int32)) + tl.load(flags + 2).to(tl.int32))


def test_bool_tensors():
    flags, x = torch.rand(45) < 0.5, torch.randn(64)
    kept, flipped, count = output(45), torch.ones(47, dtype=torch.bool), output(1)
    bool_kernel[(1,)](flags, x, kept, flipped[1:], count, 45)
    check(kept, x[:45].where(flags, SENTINEL))
    check(count, [flags.sum() + flags[2]])
    assert flipped.view(torch.uint8).tolist() == [1, *(~flags).tolist(), 1]


@triton.jit
def branch_kernel(x, y, out):
    row, i = tl.program_id(0), tl.arange(0, 16)
    pointers = x + i
    if row % 2 == 1:
        pointers += 16
        if row > 2:
            pointers = y + 2 * i
    base = x if row < 2 else y
    tl.store(out + row * 32 + i, tl.load(pointers))
    tl.store(out + row * 32 + 16 + i, tl.load(base + row + i))


def test_pointer_arithmetic_and_bases_in_a_run_time_if():
    (x, y), out = torch.randn(2, 32), output(4, 32)
    branch_kernel[(4,)](x, y, out)
    halves = [x[:16], x[:16], x[16:], x[1:17], x[:16], y[2:18], y[::2], y[3:19]]
    check(out, torch.cat(halves).view(4, 32))


@triton.jit
def table_kernel(table, which, out):
    base = tl.load(table + tl.load(which + tl.program_id(0))).to(tl.pointer_type(tl.float32))
    write(out + tl.program_id(0) * 16, read(base, [16]))


def test_base_pointer_chosen_at_run_time():
    tensors, which, out = [torch.randn(16) for _ in range(3)], [2, 0, 1, 2], output(4, 16)
    table_kernel[(4,)](torch.tensor([t.data_ptr() for t in tensors]), torch.tensor(which), out)
    check(out, torch.stack(tensors)[which])


@triton.jit
def index_add_kernel(rows, x, out, n):
    r, c = tl.program_id(0) * 8 + tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
    target = tl.load(rows + r, mask=r < n)
    tl.atomic_add(out + target * 16 + c, tl.load(x + r * 16 + c, mask=r < n), mask=r < n)


def test_atomic_adds_to_data_dependent_addresses():
    rows, x = torch.randint(3, (403,)), torch.randint(9, (403, 16)).float()
    out = filled(torch.zeros(3, 16))
    index_add_kernel[(51,)](rows, x, out, 403)
    check(out, torch.zeros(3, 16).index_add(0, rows, x))


@triton.jit
def overwrite_kernel(x, alias, out, n):
    before = read(x, [64])
    for _ in range(n):
        write(alias, tl.flip(read(x, [64])) + 1)
    write(out, before + read(x, [64]))


def test_loaded_value_used_after_its_source_is_overwritten():
    start = torch.randint(99, (64,)).float()
    x, out = filled(start), output(64)
    overwrite_kernel[(1,)](x, x, out, 3)
    check(out, start + start.flip(0) + 3)

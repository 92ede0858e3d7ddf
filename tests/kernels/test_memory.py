"""Addressing, masks, the order of loads and stores, tensor descriptors and atomics."""

import ctypes
import math
import mmap

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from support.tensors import SENTINEL, check, dev, filled, output

pytestmark = pytest.mark.kernel


@triton.jit
def gather_scatter_kernel(x, sources, targets, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    src, dst = tl.load(sources + i, mask=i < n, other=0), tl.load(targets + i, mask=i < n, other=0)
    tl.store(out + dst, tl.load(x + src), mask=i < n)


@pytest.mark.parametrize(
    "data, index",
    [("float32", "int32"), ("int8", "int64"), ("float16", "int16"), ("float64", "int64")],
)
def test_gather_and_scatter(data, index):
    x = (torch.randn(200) * 20).to(getattr(torch, data))
    src, dst = torch.randint(0, 200, (50,)), torch.randperm(200)[:50]
    out, expected = output(200, dtype=x.dtype), torch.full_like(x, SENTINEL)
    gather_scatter_kernel[(2,)](
        dev(x), *(dev(t.to(getattr(torch, index))) for t in (src, dst)), out, 50, 32
    )
    expected[dst] = x[src]
    check(out, expected)


@triton.jit
def wrap_kernel(x, out, m, n, r0, c0, B: tl.constexpr):
    r, c = tl.arange(0, B)[:, None], tl.arange(0, B)[None, :]
    tl.store(out + r * B + c, tl.load(x + (r0 + r) % m * n + (c0 + c) % n))


@pytest.mark.parametrize(
    "m, n, r0, c0", [(20, 32, 11, 24), (3, 5, 2, 4)], ids=["once", "many_times"]
)
def test_modulo_wrap_around(m, n, r0, c0):
    x, out, i = torch.randn(m, n), output(16, 16), torch.arange(16)
    wrap_kernel[(1,)](dev(x), out, m, n, r0, c0, 16)
    check(out, x[(r0 + i) % m][:, (c0 + i) % n])


@triton.jit
def strided_kernel(x, out, first, stride, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + (n - 1) - i, tl.load(x + first + i * stride, mask=i < n), mask=i < n)


@pytest.mark.parametrize("stride", [-1, -3, 0])
def test_negative_and_zero_strides(stride):
    x, out = torch.randn(70), output(21)
    strided_kernel[(1,)](dev(x), out, 65, stride, 21, 32)
    check(out, x[65 + stride * torch.arange(21)].flip(0))


@triton.jit
def mask_kernel(x, flags, fallback, scalar_out, tensor_out, sparse_out, N: tl.constexpr):
    i = tl.arange(0, N)
    keep = tl.load(flags + i)
    tl.store(scalar_out + i, tl.load(x + i, mask=keep, other=-7.5))
    tl.store(tensor_out + i, tl.load(x + i, mask=keep, other=tl.load(fallback + i)))
    tl.store(sparse_out + i, tl.load(x + i), mask=keep)


@pytest.mark.parametrize("density", [0.0, 0.4, 1.0])
def test_arbitrary_mask_with_scalar_and_tensor_other(density):
    x, fallback, keep = torch.randn(64), torch.randn(64), torch.rand(64) < density
    outs = [output(64) for _ in range(3)]
    mask_kernel[(1,)](dev(x), dev(keep), dev(fallback), *outs, 64)
    for out, other in zip(outs, (-7.5, fallback, float(SENTINEL))):
        check(out, torch.where(keep, x, other))


@triton.jit
def band_kernel(x, out, width, N: tl.constexpr):
    r, c = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    v = tl.load(x + r * N + c, mask=(tl.abs(r - c) <= width) | (c == 0), other=-1.0)
    tl.store(out + r * N + c, v, mask=r % 3 != 1)


def test_banded_load_and_broadcast_store_mask():
    x, out, i = torch.randn(16, 16), output(16, 16), torch.arange(16)
    band_kernel[(1,)](dev(x), out, 2, 16)
    expected = torch.where(((i[:, None] - i).abs() <= 2) | (i == 0), x, -1.0)
    expected[1::3] = SENTINEL
    check(out, expected)


@triton.jit
def carried_pointer_kernel(x, y, hops, out, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    p, q = x + i, y + 2 * i
    acc = tl.zeros([N], tl.int32)
    for step in range(steps):
        acc = acc * 2 + tl.load(p)
        if step % 3 == 0:
            p += tl.load(hops + i)  # the lanes stop being evenly spaced
        else:
            p, q = q + 1, p
    tl.store(out + i, acc + tl.load(q))


@pytest.mark.parametrize("steps", [0, 8])
def test_pointers_carried_through_for_and_if(steps):
    memory, hops = (
        torch.randint(0, 99, (200,), dtype=torch.int32),
        torch.randint(0, 9, (16,), dtype=torch.int32),
    )
    out = output(16, dtype=torch.int32)
    carried_pointer_kernel[(1,)](dev(memory[:100]), dev(memory[100:]), dev(hops), out, steps, 16)
    p, q, acc = torch.arange(16), 100 + 2 * torch.arange(16), 0
    for step in range(steps):
        acc = acc * 2 + memory[p]
        p, q = (p + hops, q) if step % 3 == 0 else (q + 1, p)
    check(out, acc + memory[q])


@triton.jit
def string_length_kernel(text, starts, out, N: tl.constexpr):
    i = tl.arange(0, N)
    p = text + tl.load(starts + i)
    length = tl.zeros([N], tl.int32)
    while tl.max(tl.load(p)) > 0:
        more = (tl.load(p) != 0).to(tl.int32)
        p += more
        length += more
    tl.store(out + i, length)


def test_pointers_carried_through_while():
    text, starts = b"ab\0\0tensor\0of pointers\0", [0, 2, 3, 4, 8, 11, 14, 21]
    out = output(8, dtype=torch.int32)
    string_length_kernel[(1,)](
        dev(torch.tensor(list(text), dtype=torch.uint8)), dev(torch.tensor(starts)), out, 8
    )
    check(out, [text.index(0, s) - s for s in starts])


@triton.jit
def select_pointer_kernel(a, b, positive, negative, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(tl.where(i % 3 == 0, a + i, b + (N - 1 - i)))
    tl.store(tl.where(v > 0, positive + i, negative + i), v)


def test_where_on_pointers():
    a, b, positive, negative = torch.randn(32), torch.randn(32), output(32), output(32)
    select_pointer_kernel[(1,)](dev(a), dev(b), positive, negative, 32)
    v = torch.where(torch.arange(32) % 3 == 0, a, b.flip(0))
    check(positive, v.masked_fill(v <= 0, SENTINEL))
    check(negative, v.masked_fill(v > 0, SENTINEL))


@triton.jit
def reinterpret_kernel(words, low_bytes, all_bytes, N: tl.constexpr):
    i, j = tl.arange(0, N), tl.arange(0, 4 * N)
    tl.store(low_bytes + i, tl.load((words + i).to(tl.pointer_type(tl.uint8))))
    tl.store(all_bytes + j, tl.load(words.to(tl.pointer_type(tl.uint8)) + j))


def test_pointer_cast_changes_the_element_size():
    x = torch.randint(0, 2**31 - 1, (16,), dtype=torch.int32)
    low, every = output(16, dtype=torch.uint8), output(64, dtype=torch.uint8)
    reinterpret_kernel[(1,)](dev(x), low, every, 16)
    check(low, x & 255)
    check(every, x.view(torch.uint8))


@triton.jit
def address_table_kernel(table, out, N: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, N)
    source = tl.load(table + row).to(tl.pointer_type(tl.float32))
    target = (out.to(tl.int64) + 4 * (row * N + i)).to(tl.pointer_type(tl.float32))
    tl.store(target, tl.load(source + i))


def test_pointers_to_and_from_integers():
    x, out = torch.randn(3, 16), output(3, 16)
    rows = [dev(row) for row in x]
    address_table_kernel[(3,)](dev(torch.tensor([row.data_ptr() for row in rows])), out, 16)
    check(out, x)


@triton.jit
def scale_listed_kernel(table, N: tl.constexpr):
    values = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, N)
    tl.store(values, tl.load(values) * 2)


def test_writes_to_tensors_that_are_not_arguments():
    x = torch.randn(3, 16)
    rows = [filled(row) for row in x]
    table = dev(torch.tensor([row.data_ptr() for row in rows]))
    scale_listed_kernel[(3,)](table, 16)
    rows[1].neg_()  # the second launch must see what the host wrote in between
    scale_listed_kernel[(3,)](table, 16)
    for row, start, factor in zip(rows, x, (4, -4, 4)):
        check(row, start * factor)


@triton.jit
def far_kernel(x, out, back, stride, N: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, N)
    offsets = row.to(tl.int64) * stride + i
    tl.store(out + row * N + i, tl.load(x - tl.load(back + row) + offsets))


def test_int64_offsets_are_not_truncated():
    x, out, stride = torch.randn(16), output(4, 16), 2**31 - 3
    far_kernel[(4,)](dev(x), out, dev(torch.arange(4) * stride), stride, 16)
    check(out, x.expand(4, 16))


@triton.jit
def store_then_load_kernel(x, scratch, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(scratch + i, tl.load(x + i) * 2)
    tl.debug_barrier()
    tl.store(out + i, tl.load(scratch + (N - 1 - i)))


def test_load_sees_an_earlier_store():
    x, scratch, out = torch.randn(256), output(256), output(256)
    store_then_load_kernel[(1,)](dev(x), scratch, out, 256)
    check(scratch, x * 2)
    check(out, x.flip(0) * 2)


@triton.jit
def move_kernel(src, dst, old, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(src + i)
    tl.debug_barrier()
    tl.store(dst + i, v + 1)
    tl.store(old + i, v)


@pytest.mark.parametrize("shift", [-5, 0, 1])
def test_loaded_values_survive_an_overlapping_store(shift):
    x = torch.randn(272)
    buffer, old, expected = filled(x), output(256), x.clone()
    move_kernel[(1,)](buffer[8:], buffer[8 + shift :], old, 256)
    expected[8 + shift :][:256] = x[8:264] + 1
    check(buffer, expected)
    check(old, x[8:264])


@triton.jit
def increment_kernel(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n, other=0)
    tl.store(x + i, v + 1, mask=i < n)
    tl.store(out + i, v)


@pytest.mark.parametrize("name", ["int8", "float32"])
def test_masked_tail_ends_at_a_guard_page(name):
    x, page = torch.arange(1, 38).to(getattr(torch, name)), mmap.PAGESIZE
    region = mmap.mmap(-1, 2 * page)
    tail = torch.frombuffer(region, dtype=x.dtype, count=37, offset=page - x.nbytes).copy_(x)
    guard_page, prot_none = ctypes.c_void_p(tail.data_ptr() + x.nbytes), 0
    assert ctypes.CDLL(None).mprotect(guard_page, ctypes.c_size_t(page), prot_none) == 0
    out = output(96, dtype=x.dtype)
    increment_kernel[(3,)](tail, out, 37, 32)  # the last program is masked off entirely
    check(out, F.pad(x, (0, 59)))
    assert torch.equal(tail, x + 1)


# Triton 3.9 has no block pointers: tensor descriptors replace them.
@triton.jit
def device_descriptor_kernel(
    x, padded, clipped, m, n, stride, B: tl.constexpr, PADDING: tl.constexpr
):
    r, c = tl.program_id(0) * B, tl.program_id(1) * B
    tile = tl.make_tensor_descriptor(x, [m, n], [stride, 1], [B, B], padding_option=PADDING).load(
        [r, c]
    )
    tl.store(padded + (r + tl.arange(0, B))[:, None] * stride + c + tl.arange(0, B), tile)
    tl.make_tensor_descriptor(clipped, [m, n], [stride, 1], [B, B]).store([r, c], tile)


@pytest.mark.parametrize("padding, fill", [("zero", 0.0), ("nan", math.nan)])
def test_device_descriptor_pads_loads_and_clips_stores(padding, fill):
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8))
    x, padded, clipped = torch.randn(32, 32), output(32, 32), output(32, 32)
    device_descriptor_kernel[(2, 2)](dev(x), padded, clipped, 19, 24, 32, 16, padding)
    check(padded, F.pad(x[:19, :24], (0, 8, 0, 13), value=fill))
    check(clipped, F.pad(x[:19, :24], (0, 8, 0, 13), value=SENTINEL))


@triton.jit
def host_descriptor_kernel(src, dst, batches, B: tl.constexpr):
    r = tl.program_id(0) * B
    acc = tl.zeros([B, B], dst.dtype)
    for batch in range(batches):
        acc += src.load([batch, r, 0]).reshape(B, B)
    dst.store([r, 0], acc)


@pytest.mark.parametrize("name", ["float16", "int32"])
def test_host_descriptor(name):
    x = torch.randint(-9, 9, (3, 21, 16)).to(getattr(torch, name))  # small integers add exactly
    out = output(21, 16, dtype=x.dtype)
    src, dst = (
        TensorDescriptor.from_tensor(dev(x), [1, 16, 16]),
        TensorDescriptor.from_tensor(out, [16, 16]),
    )
    host_descriptor_kernel[(2,)](src, dst, 3, 16)
    check(out, x.sum(0))


@triton.jit
def atomic_kernel(cells, values, old, OP: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    live = i % 5 != 0
    tl.store(old + i, getattr(tl, OP)(cells + i, tl.load(values + i), mask=live), mask=live)


ATOMICS = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "xchg": lambda old, new: new,
}


@pytest.mark.parametrize(
    "op, name",
    [("add", "int64"), ("add", "float16"), ("add", "float64"), ("max", "int32"), ("max", "float32")]
    + [
        ("min", "uint32"),
        ("min", "float32"),
        ("and", "int32"),
        ("or", "int64"),
        ("xor", "int32"),
        ("xchg", "int32"),
    ],
)
def test_atomic_updates_and_returns_the_old_value(op, name):
    a, b = np.random.default_rng(0).integers(-500, 500, (2, 32)).astype(name)
    cells, old = filled(torch.from_numpy(a)), output(32, dtype=getattr(torch, name))
    atomic_kernel[(1,)](cells, dev(torch.from_numpy(b)), old, f"atomic_{op}", 32)
    live = np.arange(32) % 5 != 0
    check(cells, np.where(live, ATOMICS[op](a, b), a))
    check(old, np.where(live, a, SENTINEL))


@triton.jit
def bucket_kernel(keys, values, totals, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(totals + tl.load(keys + i), tl.load(values + i), sem="relaxed")


@pytest.mark.parametrize("name", ["int32", "float32"])
def test_atomic_add_with_colliding_lanes_and_programs(name):
    keys, values = (
        torch.randint(0, 5, (2048,)),
        torch.randint(1, 9, (2048,)).to(getattr(torch, name)),
    )
    totals = output(5, dtype=values.dtype).zero_()
    bucket_kernel[(64,)](dev(keys), dev(values), totals, 32)
    check(totals, torch.bincount(keys, values.double()))  # small integers add exactly in any order


@triton.jit
def cas_kernel(cells, guesses, old, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(old + i, tl.atomic_cas(cells + i, tl.load(guesses + i), i.to(tl.int64) + 100))


def test_compare_and_swap_on_a_block():
    a, guesses = torch.randint(0, 2, (2, 32)) << 40
    cells, old = filled(a), output(32, dtype=torch.int64)
    cas_kernel[(1,)](cells, dev(guesses), old, 32)
    check(cells, torch.where(a == guesses, torch.arange(32) + 100, a))
    check(old, a)


@triton.jit
def spin_lock_kernel(lock, total, N: tl.constexpr):
    i = tl.arange(0, N)
    while tl.atomic_cas(lock, 0, 1) != 0:
        pass
    tl.store(total + i, tl.load(total + i, volatile=True) + i + tl.program_id(0))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def test_spin_lock():
    lock, total = output(1, dtype=torch.int32).zero_(), output(32, dtype=torch.int32).zero_()
    spin_lock_kernel[(50,)](lock, total, 32)
    check(total, 50 * torch.arange(32) + sum(range(50)))
    check(lock, [0])


@triton.jit
def atomic_copy_kernel(x, out, ready, n, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.atomic_poll(ready, 7)  # already true, so no program waits on another
    tl.atomic_store(out + i, tl.atomic_load(x + i, mask=i < n), mask=i < n)


def test_atomic_load_store_and_poll():
    x, out = torch.randint(-99, 0, (21,), dtype=torch.int32), output(21, dtype=torch.int32)
    atomic_copy_kernel[(1,)](dev(x), out, dev(torch.tensor([7], dtype=torch.int32)), 21, 32)
    check(out, x)

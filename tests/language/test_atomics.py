"""Every atomic on every type that Triton allows it, and descriptors' reductions."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, filled, output, read, write

pytestmark = pytest.mark.kernel

UPDATES = [
    (tl.atomic_add, np.add),
    (tl.atomic_xchg, lambda _, new: new),
    (tl.atomic_min, np.minimum),
    (tl.atomic_max, np.maximum),
    (tl.atomic_and, np.bitwise_and),
    (tl.atomic_or, np.bitwise_or),
    (tl.atomic_xor, np.bitwise_xor),
]
ORDERS = tl.constexpr(("relaxed", "acquire", "release", "acq_rel"))


@triton.jit
def update_kernel(cells, x, old, FUNCTIONS: tl.constexpr):
    i = tl.arange(0, 8)
    for k in tl.static_range(len(FUNCTIONS)):
        found = FUNCTIONS[k](cells + k * 8 + i, tl.load(x + i), i != 5, ORDERS[k % 4])
        tl.store(old + k * 8 + i, found, i != 5)


@pytest.mark.parametrize(
    "name, count",
    [
        *[(name, 7) for name in ("int32", "uint32", "int64", "uint64")],
        *[(name, 4) for name in ("float32", "float64")],
        *[(name, 1) for name in ("float16", "bfloat16")],
    ],
)
def test_updates(name, count):
    dtype, exact = getattr(torch, name), name.replace("bfloat", "float")
    start, x = (torch.randint(-50, 50, s).numpy().astype(exact) for s in [(count, 8), (8,)])
    cells, old = filled(torch.from_numpy(start).to(dtype)), output(count, 8, dtype=dtype)
    functions, references = zip(*UPDATES[:count])
    update_kernel[(1,)](cells, torch.from_numpy(x).to(dtype), old, functions)
    selected = np.arange(8) != 5
    updated = np.stack([reference(row, x) for reference, row in zip(references, start)])
    check(cells, np.where(selected, updated, start))
    check(old, np.where(selected, start, SENTINEL))


@triton.jit
def swap_kernel(cells, expected, old):
    i = tl.arange(0, 8)
    write(old, tl.atomic_cas(cells + i, read(expected, [8]), (i + 20).to(cells.dtype.element_ty)))
    tl.atomic_store(cells + 8 + i, tl.atomic_load(cells + i, i < 7), i < 7)


@pytest.mark.parametrize("name", ["int16", "int64", "float16", "bfloat16", "float32", "float64"])
def test_compare_and_swap_load_and_store(name):
    dtype = getattr(torch, name)
    start, expected = torch.arange(16).to(dtype), torch.tensor([0, 9, 2, 3, 9, 9, 6, 7]).to(dtype)
    cells, old = filled(start), output(8, dtype=dtype)
    swap_kernel[(1,)](cells, expected, old)
    swapped = [20, 1, 22, 23, 4, 5, 26, 27]
    check(cells, [*swapped, *swapped[:7], 15])
    check(old, start[:8])


@triton.jit
def contended_kernel(halves, brains, doubles, rounds):
    i = tl.arange(0, 4)
    for _ in range(rounds):
        for step in tl.static_range(1, -2, -2):  # up and down again, so that sums stay exact
            tl.atomic_add(halves + i, step, sem="relaxed")
            tl.atomic_add(brains + i, step, sem="relaxed")
        tl.atomic_add(doubles + i, 1)


def test_no_update_is_lost_between_threads(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "4")
    types = torch.float16, torch.bfloat16, torch.float64
    halves, brains, doubles = (filled(torch.zeros(4, dtype=dtype)) for dtype in types)
    contended_kernel[(16,)](halves, brains, doubles, 5000)
    check(halves, [0] * 4)
    check(brains, [0] * 4)
    check(doubles, [16 * 5000] * 4)


@triton.jit
def poll_kernel(flags, out, budget):
    write(out, tl.atomic_poll(flags + tl.arange(0, 4), 7, timeout_ns=budget))


@pytest.mark.parametrize("budget", [0, 1_000_000])
def test_poll_gives_up_but_reads_every_element(budget):
    out = output(4, dtype=torch.int8)
    poll_kernel[(1,)](torch.tensor([7, 0, 7, 8], dtype=torch.int16), out, budget)
    check(out, [1, 0, 1, 0])


@triton.jit
def descriptor_kernel(cells, x):
    value = read(x, [2, 8])
    blocks = tl.make_tensor_descriptor(cells, [12, 6], [8, 1], [2, 8])
    blocks.atomic_add([0, 0], value)
    blocks.atomic_min([2, 0], value)
    blocks.atomic_max([4, 0], value)
    blocks.atomic_and([6, 0], value)
    blocks.atomic_or([8, 0], value)
    blocks.atomic_xor([10, 0], value)


@pytest.mark.parametrize("name", ["int32", "uint64"])
def test_descriptor_reductions_stop_at_the_edge(name):
    start, x = (torch.randint(-50, 50, s).numpy().astype(name) for s in [(6, 2, 8), (2, 8)])
    cells = filled(torch.from_numpy(start))
    descriptor_kernel[(1,)](cells, torch.from_numpy(x))
    references = [reference for function, reference in UPDATES if function is not tl.atomic_xchg]
    updated = np.stack([reference(block, x) for reference, block in zip(references, start)])
    check(cells, np.where(np.arange(8) < 6, updated, start))


@triton.jit
def rows_kernel(x, out, sources, targets):
    rows = tl.make_tensor_descriptor(x, [10, 12], [16, 1], [1, 8]).gather(read(sources, [8]), 8)
    tl.make_tensor_descriptor(out, [7, 8], [8, 1], [1, 8]).scatter(rows, read(targets, [8]), 0)


def test_descriptor_gather_pads_and_scatter_clips():
    x, out = torch.randn(10, 16), output(7, 8)
    sources, targets = torch.tensor([3, 9, 10, 0, 3, -1, 5, 2]).int(), torch.randperm(8).int()
    rows_kernel[(1,)](x, out, sources, targets)
    padded = torch.zeros(12, 8)
    padded[:10, :4] = x[:, 8:12]
    check(out, padded[sources][targets.argsort()][:7])

"""A block of atomics may run as plain code under a lock. No update is ever lost."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, filled, output

EMULATED = os.environ.get("TRITON_RISCV_TARGET") == "qemu"
CELLS = 64
ROUNDS = 300 if EMULATED else 20_000


@triton.jit(do_not_specialize=["stride"])
def count_kernel(cells, stride, rounds, BLOCK: tl.constexpr, ADJACENT: tl.constexpr):
    for _ in range(rounds):
        for first in range(0, 64, BLOCK):
            i = first + tl.arange(0, BLOCK)
            tl.atomic_add(cells + (i if ADJACENT else i * stride), 1)


def count(cells, programs, block=CELLS, adjacent=True, rounds=ROUNDS):
    return count_kernel[(programs,)](cells, 1, rounds, block, adjacent)


@pytest.mark.kernel
@pytest.mark.parametrize("adjacent", [True, False])
@pytest.mark.parametrize("threads", [2, 4])
def test_threads_of_one_launch(monkeypatch, threads, adjacent):
    monkeypatch.setenv("TRITON_RISCV_THREADS", str(threads))
    cells = filled(torch.zeros(CELLS))
    compiled = count(cells, 8, adjacent=adjacent)
    assert "triton_riscv_take_cells" in compiled.asm["llir"]
    check(cells, [8 * ROUNDS] * CELLS)


@triton.jit
def draw_kernel(cells, tickets):
    i = tl.arange(0, 64)
    tl.store(tickets + tl.program_id(0) * 64 + i, tl.atomic_add(cells + i, 1, i < 50))


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [torch.int32, torch.float16, torch.bfloat16], ids=str)
def test_each_old_value_is_seen_once(monkeypatch, dtype):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "4")
    cells, tickets = filled(torch.zeros(CELLS, dtype=dtype)), output(200, CELLS, dtype=dtype)
    draw_kernel[(200,)](cells, tickets)
    active = torch.arange(CELLS) < 50
    check(cells, 200 * active)
    assert torch.equal(tickets.sort(0).values, (torch.arange(200)[:, None] * active).to(dtype))


@pytest.mark.parametrize("block", [CELLS, 8], ids=["both lock", "one does not"])
def test_launches_from_two_threads(monkeypatch, block):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "1")
    cells = filled(torch.zeros(CELLS))
    for each in (CELLS, block):
        count(cells, 1, each, rounds=0)
    with ThreadPoolExecutor(2) as pool:
        launches = [pool.submit(count, cells, 8, each) for each in (CELLS, block)]
    for launch in launches:
        launch.result()
    check(cells, [16 * ROUNDS] * CELLS)


def test_launches_from_two_processes_on_shared_memory(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "1")
    cells = torch.zeros(CELLS).share_memory_()
    count(cells, 1, rounds=0)
    child = os.fork()
    try:
        count(cells, 8)
    finally:
        if not child:
            os._exit(0)
    os.waitpid(child, 0)
    np.testing.assert_array_equal(cells.numpy(), 16 * ROUNDS)

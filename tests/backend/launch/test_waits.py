"""Programs of one launch that wait for each other."""

import re
import signal

import pytest
import torch
import triton
import triton.language as tl

from support.children import run_script
from triton_riscv import DeviceAssertionError, LaunchError, compile_and_run_kernel


@pytest.fixture(autouse=True)
def a_hang_ends_the_run():
    signal.alarm(300)
    yield
    signal.alarm(0)


@pytest.fixture(params=["1", "3"])
def threads(request, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", request.param)


@triton.jit
def barrier(counter, count):
    tl.atomic_add(counter, 1)
    while tl.atomic_add(counter, 0) < count:
        pass


@triton.jit
def rotate(counters, shared, out, B: tl.constexpr):
    """Twice, each program takes its neighbour's row. A block of its own lives through it all."""
    count = tl.num_programs(0) * tl.num_programs(1)
    me, i = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0), tl.arange(0, B)
    own = tl.cumsum(tl.load(shared + me * B + i))
    row = own
    for step in range(2):
        tl.store(shared + me * B + i, row)
        barrier(counters + 2 * step, count)
        row = tl.load(shared + (me + 1) % count * B + i)
        barrier(counters + 2 * step + 1, count)
    tl.store(out + me * B + i, row - 3 * own)


def rotation(count):
    x = torch.randint(100, (count, 8), dtype=torch.int32)
    sums = x.cumsum(1, dtype=torch.int32)
    return torch.zeros(4, dtype=torch.int32), x, torch.zeros_like(x), sums.roll(-2, 0) - 3 * sums


@pytest.mark.parametrize("grid", [(1, 1), (5, 7), (1024, 1)])
def test_barriers_across_the_grid(target, threads, grid):
    *arguments, expected = rotation(grid[0] * grid[1])
    rotate[grid](*arguments, 8)
    assert torch.equal(arguments[-1], expected)


def test_an_executable_has_them_too(tmp_path):
    *arguments, expected = rotation(40)
    named = dict(zip(rotate.arg_names, [*arguments, 8], strict=True))
    compile_and_run_kernel(rotate, named, (40,), tmp_path / "k.elf", expected={"out": expected})


def test_past_the_limit_there_is_an_error_and_the_next_launch_works(native, threads):
    with pytest.raises(LaunchError, match=r"kernel rotate.* the grid has 1100.* is 1024"):
        rotate[(1100,)](*rotation(1100)[:-1], 8)
    *arguments, expected = rotation(9)
    rotate[(9,)](*arguments, 8)
    assert torch.equal(arguments[-1], expected)


@triton.jit
def relay(flags, totals, step, HOW: tl.constexpr):
    me, total = tl.program_id(0), 1
    other = me + step
    if other >= 0 and other < tl.num_programs(0):
        if HOW == "poll":
            tl.atomic_poll(flags + other, 1)
        elif HOW == "nested":
            seen = 0
            while seen == 0:
                while tl.atomic_load(flags + other) == 2:
                    pass
                seen = tl.atomic_load(flags + other)
        else:
            while tl.load(flags + other, volatile=True) == 0:
                pass
        total += tl.atomic_load(totals + other)
    tl.device_assert(total != -step * 50, "gave up")
    tl.store(totals + me, total)
    tl.atomic_xchg(flags + me, 1)


@pytest.mark.parametrize("how", ["poll", "nested", "volatile"])
def test_each_waits_for_the_next(target, threads, how):
    count = 1024 if target == "native" else 100
    flags, totals = torch.zeros(2, count, dtype=torch.int32)
    relay[(count,)](flags, totals, 1, how)
    assert totals.tolist() == list(range(count, 0, -1))


def test_a_wait_for_earlier_programs_has_no_limit(native, threads):
    flags, totals = torch.zeros(2, 5000, dtype=torch.int32)
    relay[(5000,)](flags, totals, -1, "volatile")
    assert totals.tolist() == list(range(1, 5001))


def test_programs_that_wait_begin_in_order_on_two_clusters_too(native, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "8")
    for _ in range(3):
        flags, totals = torch.zeros(2, 5000, dtype=torch.int32)
        relay[(5000,)](flags, totals, -1, "volatile")
        assert totals.tolist() == list(range(1, 5001))


def test_a_failed_assertion_ends_the_others_waits(target, threads):
    with pytest.raises(DeviceAssertionError, match=r"program \(49, 0, 0\).*gave up"):
        relay[(200,)](*torch.zeros(2, 200, dtype=torch.int32), -1, "volatile", debug=True)


def test_nor_has_a_lock(target, threads):
    @triton.jit
    def count(lock, total):
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(total, tl.load(total) + 1)
        tl.atomic_xchg(lock, 0)

    lock, total = torch.zeros(2, 4, dtype=torch.int32)
    count[(20_000,)](lock, total)
    assert total[0] == 20_000


def test_a_queue_of_work_is_no_wait():
    @triton.jit
    def work(counter, out, n):
        tile = tl.atomic_add(counter, 1)
        while tile < n:
            tl.atomic_add(out + tile, 1.0)
            tile = tl.atomic_add(counter, 1)

    out = torch.zeros(50, dtype=torch.float16)
    compiled = work[(4,)](torch.zeros(1, dtype=torch.int32), out, 50)
    calls = set(re.findall(r"@triton_riscv_(\w+)", compiled.asm["llir"]))
    assert (out == 1).all() and calls == {"share_cells"}  # as any kernel with atomics has


def test_ctrl_c_ends_a_wait_that_never_would(native, tmp_path):
    code = """
    import os, signal, threading, numpy as np, triton, triton.language as tl
    from triton_riscv import from_numpy

    @triton.jit
    def wait(flag):
        while tl.atomic_load(flag) == 0:
            pass

    flag = np.ones(1, np.int32)
    wait[(50,)](from_numpy(flag))
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        wait[(50,)](from_numpy(flag * 0))
    except KeyboardInterrupt:
        wait[(50,)](from_numpy(flag))
        print("went on")
    """
    assert run_script(tmp_path, code, TRITON_RISCV_THREADS="3").stdout == "went on\n"

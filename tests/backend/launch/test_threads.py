"""The C runtime: grids, threads, arenas, printing and assertions."""

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.c_kernels import c_kernel
from support.children import run_script
from triton_riscv import DeviceAssertionError, LaunchError, from_numpy


def zeros(count, dtype=np.int32):
    return from_numpy(np.zeros(count, dtype))


@pytest.mark.parametrize("threads", [1, 2, 5, 8])
def test_every_program_runs_once(target, monkeypatch, threads):
    monkeypatch.setenv("TRITON_RISCV_THREADS", str(threads))
    visit = c_kernel("visit", "*i32")
    for grid in [(1,), (2,), (1000,), (7, 3), (1, 9, 4), (13, 5, 11), (0,), (3, 0, 2)] * 3:
        count = np.prod(grid)
        visits = zeros(count + 1)
        visit[grid](visits)
        assert visits.data.tolist() == [1] * count + [0]


def test_one_thread_enters_the_kernel_once_for_each_row(target, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "1")
    log = zeros(8)
    c_kernel("calls", "*i32")[(500, 3, 2)](log)
    assert log.data.tolist() == [6, *[500] * 6, 0]


def test_threads_run_together_in_separate_arenas(target, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "3")
    arenas = zeros(3, np.uint64)
    c_kernel("meet", "*i32", "i32", "*u64")[(3,)](zeros(1), 3, arenas)
    assert len(set(arenas.data)) == 3
    assert not (arenas.data % 64).any()


def test_a_second_cluster_begins_at_the_end_once_the_kernel_is_known(target, tmp_path):
    code = """
    import numpy as np
    from support.c_kernels import c_kernel
    from triton_riscv import from_numpy

    queue = c_kernel("queue", "*i32", "i32", "*u64")
    for _ in range(2):
        places = np.zeros(16, np.uint64)
        queue[(16,)](from_numpy(np.zeros(2, np.int32)), 8, from_numpy(places))
        print(*np.flatnonzero(places < 8))
    """
    variables = {"TRITON_RISCV_THREADS": "8", "TRITON_RISCV_PIN": "off"}
    # Looking for a GPU would import torch, whose threads a launch may then borrow.
    lines = run_script(tmp_path, code, **variables, TRITON_DEFAULT_BACKEND="cpu").stdout
    assert lines.splitlines() == ["0 1 2 3 4 5 6 7", "0 1 2 3 12 13 14 15"]


def test_python_runs_during_a_launch(native):
    counter = zeros(1)

    def answer():
        while counter.data[0] == 0:
            time.sleep(0.001)
        counter.data[0] = 2

    threading.Thread(target=answer, daemon=True).start()
    c_kernel("meet", "*i32", "i32", "*u64")[(1,)](counter, 2, zeros(1, np.uint64))
    assert counter.data[0] == 2


def test_launches_from_several_threads_into_one_page(target, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "3")
    visit, rows = c_kernel("visit", "*i32"), np.zeros((4, 50), np.int32)

    def work(row):
        for _ in range(50):
            visit[(50,)](from_numpy(row))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, rows))
    assert (rows == 50).all()


def test_the_arena_grows_and_a_refusal_is_an_error(target):
    for size in (64, 3 << 20):
        c_kernel("fill_arena", "u64", arena_bytes=size)[(2,)](size)
    with pytest.raises(LaunchError, match=rf"fill_arena: no memory for an arena of {1 << 60}"):
        c_kernel("fill_arena", "u64", arena_bytes=1 << 60)[(2,)](0)
    c_kernel("fill_arena", "u64", arena_bytes=128)[(2,)](128)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failed_assertion_names_its_program(target, monkeypatch, threads):
    monkeypatch.setenv("TRITON_RISCV_THREADS", str(threads))
    kernel = c_kernel("fail_at", "i32")
    with pytest.raises(DeviceAssertionError, match=r"fail_at, program \(3, 2, 1\): as asked"):
        kernel[(5, 4, 3)](3 + 5 * (2 + 4 * 1))
    kernel[(5, 4, 3)](-1)


def test_printed_lines_are_whole(target, monkeypatch, capfd):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "3")
    c_kernel("say")[(200,)]()
    expected = [f"program {x} says {x / 4:.2f}" for x in range(200)]
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(expected)


@pytest.mark.parametrize("grid", [(-1,), (2, -2, -2), (2**31,), (1.5,), (2**31 - 1,) * 3, ()])
def test_a_bad_grid_is_refused(native, grid):
    with pytest.raises((LaunchError, ValueError), match="grid"):
        c_kernel("say")[grid]()


@pytest.mark.parametrize(
    ("kind", "value", "bits"),
    [
        ("i1", True, 1),
        ("i8", -2, 0xFE),
        ("i32", 2**32 - 1, 2**32 - 1),
        ("u64", 2**64 - 1, 2**64 - 1),
        ("i64", np.int16(-1), 2**64 - 1),
        ("fp16", 1.5, 0x3E00),
        ("fp16", -1e9, 0xFC00),
        ("bf16", 1.01171875, 0x3F82),
        ("bf16", float("nan"), 0x7FC0),
        ("fp32", 3, 0x40400000),
        ("fp32", 1e300, 0x7F800000),
        ("fp64", -2.0, 0xC000 << 48),
        ("*i8", None, 0),
        ("*i8", 4096, 4096),
    ],
)
def test_scalars_fill_the_low_bytes_of_their_slot(native, kind, value, bits):
    seen = ctypes.c_uint64()
    c_kernel("first_argument", kind, "*u64")[(1,)](value, ctypes.addressof(seen))
    assert seen.value == bits


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("i32", 2**32, "p0 of kernel first_argument is 4294967296, which does not fit in 32 bits"),
        ("i32", 1.5, "p0 .* must be a number of type i32, not float"),
        ("fp32", "1", "p0 .* must be a number of type fp32, not str"),
        ("*fp32", np.zeros(3), "must be a tensor, not ndarray; wrap it with .*from_numpy"),
    ],
)
def test_a_bad_argument_is_named(native, kind, value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        c_kernel("first_argument", kind, "*u64")[(1,)](value, zeros(1, np.uint64))


FORKING = """
    import os
    import signal
    import numpy as np
    from support.c_kernels import c_kernel
    from triton_riscv import from_numpy

    def launch():
        counter, arenas = from_numpy(np.zeros(1, np.int32)), from_numpy(np.zeros(2, np.uint64))
        c_kernel("meet", "*i32", "i32", "*u64")[(2,)](counter, 2, arenas)

    def in_child(*actions):
        if not (child := os.fork()):
            signal.alarm(120)
            for action in actions:
                action()
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""


def test_both_sides_of_a_fork_have_threads(target, tmp_path):
    code = FORKING + "    launch(); in_child(launch, lambda: in_child(launch)); launch()"
    assert run_script(tmp_path, code, TRITON_RISCV_THREADS="2").stderr == ""


def test_torch_shares_its_threads_and_survives_a_fork(native, tmp_path):
    code = """
    import torch
    torch.set_num_threads(2)

    def add():
        assert (torch.ones(1 << 20) + 1).sum() == 2 << 20

    add()
    in_child(launch)  # the runtime is first loaded where OpenMP's state is stale
    before = len(os.listdir("/proc/self/task"))
    launch()
    assert len(os.listdir("/proc/self/task")) == before
    in_child(launch, add)
    add(); launch()
    """
    run_script(tmp_path, FORKING + code, TRITON_RISCV_THREADS="2", OPENBLAS_NUM_THREADS="1")

"""What surrounds a launch: tuning, benchmarking, compilation, calls, diagnostics and threads."""

import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import triton
import triton.language as tl

from support.children import TESTS
from support.tensors import SENTINEL, check, dev, output

pytestmark = pytest.mark.kernel


@triton.jit
def accumulate_kernel(x, total, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + i, tl.load(total + i, mask=i < n) + tl.load(x + i, mask=i < n), mask=i < n)


def covering(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def test_autotune_restores_what_its_trials_wrote():
    configs = [
        triton.Config({"BLOCK": 32}, num_warps=1),
        triton.Config({"BLOCK": 128}, num_warps=8, num_stages=2),
    ]
    tuned = triton.autotune(configs, key=["n"], restore_value=["total"])(accumulate_kernel)
    x, total = torch.randn(200), output(200)
    tuned[covering(200)](dev(x), total, 200)
    check(total, x + SENTINEL)
    assert tuned.best_config in configs


def test_heuristics():
    kernel = triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})(
        accumulate_kernel
    )
    x, total = torch.randn(45), output(45)
    kernel[(1,)](dev(x), total, 45)
    check(total, x + SENTINEL)


def test_common_launch_options_are_accepted():
    x, total = torch.randn(45), output(45)
    accumulate_kernel[(1,)](
        dev(x), total, 45, 64, num_warps=16, num_stages=4, num_ctas=1, enable_fp_fusion=False
    )
    check(total, x + SENTINEL)


def test_do_bench():
    ones, total, calls = dev(torch.ones(64, dtype=torch.int32)), output(64, dtype=torch.int32), []

    def launch():
        calls.append(accumulate_kernel[(1,)](ones, total, 64, 64))

    low, high = triton.testing.do_bench(launch, warmup=1, rep=5, quantiles=[0.2, 0.8])
    assert 0 < low <= high < math.inf
    check(total, torch.full((64,), SENTINEL + len(calls)))


def test_warmup_compiles_without_running():
    x, total = torch.randn(45), output(45)
    compiled = accumulate_kernel.warmup(dev(x), total, 45, BLOCK=32, grid=(2,))
    check(total, torch.full((45,), SENTINEL))
    assert "accumulate_kernel" in compiled.asm["ttir"]
    compiled[(2, 1, 1)](dev(x), total, 45, 32)
    check(total, x + SENTINEL)
    assert accumulate_kernel[(2,)](dev(x), total, 45, BLOCK=32) is compiled


def test_empty_grid_runs_nothing():
    total = output(16)
    for grid in [(0,), (2, 0), (1, 1, 0)]:
        accumulate_kernel[grid](dev(torch.ones(16)), total, 16, 16)
    check(total, torch.full((16,), SENTINEL))


def test_launches_from_several_threads():
    inputs = torch.randint(0, 99, (4, 300), dtype=torch.int32)

    def work(x):
        total = output(300, dtype=torch.int32)
        for _ in range(10):
            accumulate_kernel[covering(300)](dev(x), total, 300, BLOCK=16)
        return total

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(work, inputs))
    for x, total in zip(inputs, totals):
        check(total, 10 * x + SENTINEL)


@triton.jit(noinline=True)
def divide(a, b):
    return a // b, a % b


@triton.jit(noinline=True)
def write_row(row, value):
    quotient, remainder = divide(value, 3)
    tl.store(row + tl.arange(0, 8), quotient * tl.arange(0, 8) + remainder + 100 * tl.program_id(0))


@triton.jit
def noinline_kernel(out):
    write_row(out + tl.program_id(0) * 8, tl.program_id(0) + 10)


def test_noinline_calls():
    out, row = output(4, 8, dtype=torch.int32), torch.arange(4)[:, None]
    noinline_kernel[(4,)](out)
    check(out, (row + 10) // 3 * torch.arange(8) + (row + 10) % 3 + 100 * row)


@triton.jit
def early_return_kernel(out, n):
    row = tl.program_id(0)
    if row >= n:
        return
    tl.store(out + 2 * row, row)
    if row % 2 == 1:
        return
    tl.store(out + 2 * row + 1, -row)


def test_early_return():
    out = output(3, 2, dtype=torch.int32)
    early_return_kernel[(6,)](out, 3)
    check(out, [[0, 0], [1, SENTINEL], [2, -2]])


@triton.jit
def unrolled_kernel(out, n):
    i = tl.arange(0, 8)
    acc = i
    for k in tl.static_range(7, 0, -2):
        if k != 3:
            acc = acc * 2 + k
    for j in tl.range(0, n, num_stages=3, loop_unroll_factor=4):
        acc = acc * 2 - j
    tl.store(out + i, acc)


def test_static_range_and_unroll_hints():
    out, expected = output(8, dtype=torch.int32), torch.arange(8)
    unrolled_kernel[(1,)](out, 6)
    for term in (7, 5, 1, 0, -1, -2, -3, -4, -5):
        expected = expected * 2 + term
    check(out, expected)


@triton.jit
def print_kernel(x):
    v = tl.load(x + tl.arange(0, 4))
    tl.device_print("integers", v)
    tl.device_print("quarters", v * 0.25)


@triton.jit
def assert_kernel(x):
    tl.device_assert(tl.load(x + tl.arange(0, 4)) > 0, "x must be positive")


def run_in_child(kernel, values, debug="0"):
    """Launch a kernel in a new process, through the end of this file, to see how that ends."""
    command = [sys.executable, __file__, kernel, *map(str, values)]
    return subprocess.run(
        command,
        env={**os.environ, "TRITON_DEBUG": debug, "PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_device_print():
    child = run_in_child("print_kernel", [4101, -4202, 4303, 4405])
    assert child.returncode == 0, child.stderr
    for text in [
        "integers",
        "4101",
        "-4202",
        "4303",
        "4405",
        "quarters",
        "1025.25",
        "-1050.5",
        "1075.75",
        "1101.25",
    ]:
        assert text in child.stdout


@pytest.mark.parametrize(
    "values, debug, fails",
    [([1, 2, 3, 4], "1", False), ([1, 2, -3, 4], "1", True), ([1, 2, -3, 4], "0", False)],
    ids=["holds", "violated", "disabled"],
)
def test_device_assert(values, debug, fails):
    child = run_in_child("assert_kernel", values, debug)
    assert "launching" in child.stdout
    assert (child.returncode != 0) == fails, child.stderr
    assert ("x must be positive" in child.stdout + child.stderr) == fails


if __name__ == "__main__":
    argument = dev(torch.tensor([int(v) for v in sys.argv[2:]], dtype=torch.int32))
    print("launching", flush=True)
    globals()[sys.argv[1]][(1,)](argument)

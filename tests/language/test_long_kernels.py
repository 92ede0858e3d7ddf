"""Kernels long enough to be cut into several nests and functions. Their speed is in bench/."""

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, filled, output

pytestmark = pytest.mark.kernel


@triton.jit
def chain_kernel(x):
    value = tl.load(x + tl.arange(0, 64))
    for _ in tl.static_range(8001):
        value = value * -1.0 + 1.0
    tl.store(x + tl.arange(0, 64), value)


def test_a_chain_of_8001_steps():
    x = filled(torch.arange(64.0))
    chain_kernel[(1,)](x)
    check(x, 1 - torch.arange(64.0))


@triton.jit
def indices_kernel(out):
    value = tl.arange(0, 16)
    for _ in tl.static_range(3001):
        value = 3 - value * 5
    tl.store(out + tl.arange(0, 16), value)


def test_a_long_chain_of_index_arithmetic():
    out, expected = output(16, dtype=torch.int32), torch.arange(16, dtype=torch.int32)
    for _ in range(3001):
        expected = 3 - expected * 5
    indices_kernel[(1,)](out)
    check(out, expected)


@triton.jit
def taps_kernel(x, weights, out, n, TAPS: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    total = tl.zeros((64,), tl.int32)
    for tap in tl.static_range(TAPS):
        j = i + tap - TAPS // 2
        total += tl.load(x + j, (j >= 0) & (j < n), 0) * tl.load(weights + tap)
    tl.store(out + i, total, i < n)


def test_a_filter_of_many_taps():
    x, weights = (torch.randint(-9, 10, (n,), dtype=torch.int32) for n in (300, 151))
    out = output(300, dtype=torch.int32)
    taps_kernel[(5,)](x, weights, out, 300, 151)
    check(out, torch.conv1d(x[None].double(), weights[None, None].double(), padding=75)[0])


@triton.jit
def steps_kernel(x, out, rounds, steps, n):
    i = tl.arange(0, 32)
    source, target, state = x + i, out + i, tl.zeros((32,), tl.int32)
    for _ in range(rounds):
        for step in tl.static_range(100):
            if step < steps:
                state = state * 3 + tl.load(source, i < n, 0)
            tl.store(target, state, i < n)
            source += n
            target += n


def test_a_long_recurrence_inside_a_loop_and_behind_branches():
    x, out = torch.randint(-9, 10, (200, 20), dtype=torch.int32), output(200, 20, dtype=torch.int32)
    compiled = steps_kernel[(1,)](x, out, 2, 90, 20)
    states = [torch.zeros(20, dtype=torch.int32)]
    for step, row in enumerate(x):
        states.append(states[-1] * 3 + row if step % 100 < 90 else states[-1])
    check(out, torch.stack(states[1:]))
    assert "steps_kernel.part1" in compiled.asm["llir"]


@triton.jit
def returns_kernel(x, out, steps):
    i = tl.arange(0, 16)
    total = tl.zeros((16,), tl.int32)
    for step in tl.static_range(100):
        if step >= steps:
            return
        total += tl.load(x + step * 16 + i)
        tl.store(out + i, total)


@pytest.mark.parametrize("steps", [5, 31, 32, 33, 64, 200])
def test_many_early_returns(steps):
    x, out = torch.randint(99, (100, 16), dtype=torch.int32), output(16, dtype=torch.int32)
    returns_kernel[(1,)](x, out, steps)
    check(out, x[:steps].sum(0))


@triton.jit
def sums_kernel(x, out, n, B: tl.constexpr):
    i, total = tl.arange(0, B), 1
    for step in tl.static_range(300):
        total += tl.sum((tl.load(x + step * B + i, i != n, 0) + i) * total)
    tl.store(out, total)


@pytest.mark.parametrize("block", [4, 256])
def test_vectors_that_cross_from_one_function_to_the_next(block):
    x, out = torch.randint(-9, 9, (300, block), dtype=torch.int32), output(1, dtype=torch.int32)
    sums_kernel[(1,)](x, out, 2, block)
    x[:, 2] = 0
    total = 1
    for row in x + torch.arange(block):
        total += int(row.sum()) * total
    check(out, [(total + 2**31) % 2**32 - 2**31])

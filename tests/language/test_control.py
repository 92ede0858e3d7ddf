"""Control flow where it is least expected: in mapped functions, combiners and callees."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, output, read, write

pytestmark = pytest.mark.kernel


@triton.jit
def collatz(n, limit):
    if n <= 0:
        return -1, n
    if n == 1:
        return 0, n
    steps = 0
    while n != 1 and steps < limit:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps, n


@triton.jit
def collatz_kernel(x, out, limit):
    steps, last = tl.map_elementwise(collatz, read(x, [4, 8]), limit)
    write(out, tl.join(steps, last))


def test_mapped_function_with_loops_returns_and_two_results():
    x, out = torch.arange(-2, 30).int(), output(32, 2, dtype=torch.int32)
    collatz_kernel[(1,)](x, out, 20)
    check(out, [collatz.fn(n, 20) for n in x.tolist()])


@triton.jit
def divide_pairs(a0, a1, b0, b1):
    return a0 // b0, a1 // b1, (a0 % b0).to(tl.float32), (a1 % b1).to(tl.float32)


@triton.jit
def packed_kernel(a, b, quotients, remainders, SHAPE: tl.constexpr):
    q, r = tl.map_elementwise(divide_pairs, read(a, SHAPE), read(b, SHAPE), pack=2)
    write(quotients, q)
    write(remainders, r)


@pytest.mark.parametrize("shape", [(64,), (8, 1), (2,), (1,)])
def test_mapped_function_on_packs(shape):
    a, b = torch.randint(999, shape), torch.randint(1, 9, shape)
    quotients, remainders = output(*shape, dtype=torch.int64), output(*shape)
    packed_kernel[(1,)](a, b, quotients, remainders, shape)
    check(quotients, a // b)
    check(remainders, a % b)


@triton.jit
def follow(links, node):
    while tl.load(links + node) != node:
        node = tl.load(links + node)
    return node


@triton.jit
def roots_kernel(links, out):
    write(out, tl.map_elementwise(follow, links, tl.arange(0, 8)))


def test_mapped_function_that_follows_pointers():
    out = output(8, dtype=torch.int32)
    roots_kernel[(1,)](torch.tensor([1, 2, 2, 0, 4, 4, 5, 3]).int(), out)
    check(out, [2, 2, 2, 2, 4, 4, 4, 2])


@triton.jit
def gcd(a, b):
    if a == 0:
        return b
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def gcd_kernel(x, rows, running):
    v = read(x, [4, 8])
    write(rows, tl.reduce(v, 1, gcd))
    write(running, tl.associative_scan(v, 0, gcd, reverse=True))


def test_combiner_with_a_loop_and_an_early_return():
    x = (torch.randint(5, (4, 8)) * torch.tensor([[4], [6], [9], [18]])).int()
    rows, running = output(4, dtype=torch.int32), output(4, 8, dtype=torch.int32)
    gcd_kernel[(1,)](x, rows, running)

    check(rows, np.gcd.reduce(x.numpy(), 1))
    check(running, torch.from_numpy(np.gcd.accumulate(x.flip(0).numpy(), 0)).flip(0))


@triton.jit
def adjusted(v, pointers, k):
    if k % 2 == 0:
        if k % 4 == 0:
            return v + 1, pointers
        v *= 2
    elif k == 3:
        return -v, pointers + 8
    tl.store(pointers, v)
    return v - 3, pointers + 8


@triton.jit
def returns_kernel(x, out, n):
    v, pointers = read(x, [8]), out + tl.arange(0, 8)
    for k in range(n):
        v, pointers = adjusted(v, pointers, k)
    tl.store(pointers, v)


def test_early_returns_of_blocks_from_a_callee_in_a_loop():
    x, out = torch.randint(99, (8,)), output(4, 8, dtype=torch.int64)
    returns_kernel[(1,)](x, out, 5)
    check(out, torch.stack([x + 1, 2 * x - 4, torch.full((8,), SENTINEL), 8 - 2 * x]))


@triton.jit
def rotation_kernel(x, out, n):
    a, b, c = read(x, [4, 4]), read(x + 16, [4, 4]), read(x + 32, [4, 4])
    tl.assume(n >= 0)
    while tl.condition(n > 0, disable_licm=True):
        a, b, c = b, tl.trans(c), a + 1
        n -= 1
    write(out, a)
    write(out + 16, b)
    write(out + 32, c)


@pytest.mark.parametrize("trips", [0, 5])
def test_blocks_that_trade_places_in_a_loop(trips):
    x, out = torch.randn(3, 4, 4), output(3, 4, 4)
    rotation_kernel[(1,)](x, out, trips)
    a, b, c = x
    for _ in range(trips):
        a, b, c = b, c.T, a + 1
    check(out, torch.stack([a, b, c]))

"""Names keep Python's meaning across loops. Each function runs as a kernel and as plain Python."""

import random
import runpy

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import check, output

pytestmark = pytest.mark.kernel


@triton.jit
def previous_in_for(current, n):
    previous = current
    for _ in range(n):
        previous = current
        current = current + 1
    return previous


@triton.jit
def previous_in_while(current, n):
    previous = current
    while n > 0:
        previous = current
        current += 1
        n -= 1
    return previous


@triton.jit
def fibonacci(a, n):
    b = a
    for _ in range(n):
        a, b = b, a + b
    return a


@triton.jit
def delay_line(a, n):
    b, c, d = a, a, a
    for _ in range(n):
        d = c
        c = b
        b = a
        a += 1
    return d


@triton.jit
def swap_in_a_tuple(a, n):
    pair = (a, a)
    older = pair
    for _ in range(n):
        older = pair
        pair = (pair[1], pair[0] + 3)
    return 100 * older[0] + older[1]


@triton.jit
def previous_in_a_branch(current, n):
    previous = current
    for i in range(n):
        if i % 3 == 0:
            previous = current
        current += 1
    return previous


@triton.jit
def previous_in_an_inner_loop(current, n):
    previous = current
    for _ in range(n):
        for _inner in range(2):
            previous = current
        current += 1
    return previous


@triton.jit
def reset_to_the_start(start, n):
    value, total = start, 0
    for _ in range(n):
        total += value
        value += 1
        total += value
        value = start
    return total


@triton.jit
def last_index(i, n):
    for i in range(n):  # noqa: B007
        pass
    return i


@triton.jit
def last_index_downwards(start, n):
    i = 77
    for i in range(n, 0, -2):
        start += i
    return 100 * start + i


@triton.jit
def index_that_the_body_changes(i, n):
    for i in range(n):
        i *= 10
    return i


@triton.jit
def index_of_two_loops(total, n):
    for i in range(n):
        for i in range(i % 3):  # noqa: B020
            total += i
        total = 2 * total + i
    return total


@triton.jit
def target_of_a_comprehension(x, n):
    doubled = [2 * x for x in (n, n + 1)]
    return 100 * x + doubled[1]


@triton.jit
def apply(FUNCTION: tl.constexpr, out, first):
    n = tl.program_id(0)
    tl.store(out + n, FUNCTION(first, n))


def check_against_python(function):
    out = output(7, dtype=torch.int32)
    apply[(7,)](function, out, 5)
    check(out, [function.fn(5, n) for n in range(7)])


@pytest.mark.parametrize(
    "function",
    [
        previous_in_for,
        previous_in_while,
        fibonacci,
        delay_line,
        swap_in_a_tuple,
        previous_in_a_branch,
        previous_in_an_inner_loop,
        reset_to_the_start,
        last_index,
        last_index_downwards,
        index_that_the_body_changes,
        index_of_two_loops,
        target_of_a_comprehension,
    ],
    ids=lambda function: function.__name__,
)
def test_a_function_gives_what_python_gives(function):
    check_against_python(function)


@triton.jit
def trailing_kernel(x, out, n):
    pointers = x + tl.arange(0, 4)
    block = tl.load(pointers)
    earlier_pointers, earlier_block = pointers, block
    for _ in range(n):
        earlier_pointers, earlier_block = pointers, block
        pointers += 4
        block = tl.load(pointers)
    tl.store(out + tl.arange(0, 4), tl.load(earlier_pointers) + earlier_block)


def test_blocks_and_pointers_trail_by_one_step():
    x, out = torch.randn(6, 4), output(4)
    trailing_kernel[(1,)](x, out, 5)
    check(out, 2 * x[4])


def random_statements(rng, depth):
    for _ in range(rng.randint(2, 3)):
        a, b, c = rng.sample("abcd", 3)
        if depth == 3 or (depth and rng.random() < 0.7):
            yield rng.choice([f"{a} = {b}", f"{a}, {b} = {b}, {c}", f"{a} = ({b} + 1) % 31"])
            continue
        count = f"count{depth}"
        yield from rng.choice(
            [
                ["for _ in range(n % 4):"],
                [f"for {a} in range({b} % 3):"],
                [f"if {a} % 2 == n % 2:"],
                [f"{count} = n // 2", f"while {count} > 0:", f"    {count} -= 1"],
            ]
        )
        yield from (f"    {line}" for line in random_statements(rng, depth + 1))


@pytest.mark.parametrize("seed", range(12))
def test_generated_assignments_between_names_of_one_value(tmp_path, seed):
    lines = ["b, c, d = a, a, a", *random_statements(random.Random(seed), 0)]
    lines.append("return a + 32 * (b + 32 * (c + 32 * d))")
    text = "import triton\n@triton.jit\ndef f(a, n):\n" + "".join(f"    {x}\n" for x in lines)
    (tmp_path / "generated.py").write_text(text)
    check_against_python(runpy.run_path(str(tmp_path / "generated.py"))["f"])

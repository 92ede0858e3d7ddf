"""Dots of narrow integers take the unit, and give the same bits as without it."""

import itertools

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from language.generator.compare import compare
from language.generator.statements import build, statements_of
from language.test_stepped_dots import check_case
from support.chips import A100, K1, LIAR, PLAIN, WITH_UNIT
from triton_riscv import KernelCrashError, LaunchError, from_numpy

MIXES = list(itertools.product(["int8", "uint8", "int16"], repeat=2))[:-1]


@triton.jit
def product_kernel(
    a, b, out, rows, columns, depth, a_row, a_step, b_step, b_column,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, START: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    column = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    sums = tl.full((M, N), START, tl.int32)
    for first in range(0, depth, K):
        across, down = first + tl.arange(0, K)[None, :], first + tl.arange(0, K)[:, None]
        left = tl.load(a + row * a_row + across * a_step, (row < rows) & (across < depth), 0)
        right = tl.load(
            b + down * b_step + column * b_column, (down < depth) & (column < columns), 0
        )
        sums = tl.dot(left, right, sums)
    tl.store(out + row * columns + column, sums, (row < rows) & (column < columns))


def check_product(
    types=("int8", "int8"), shape=(37, 45, 300), blocks=(32, 64, 32), orders="CC", start=0
):
    rng, (rows, columns, depth) = np.random.default_rng(0), shape
    a, b = (
        np.asarray(rng.integers(np.iinfo(t).min, np.iinfo(t).max, size, t, True), order=order)
        for t, size, order in zip(types, [(rows, depth), (depth, columns)], orders, strict=True)
    )
    out = np.full((rows, columns), 7, np.int32)
    steps = [step // each.itemsize for each in (a, b) for step in each.strides]
    grid = triton.cdiv(rows, blocks[0]), triton.cdiv(columns, blocks[1])
    product_kernel[grid](*map(from_numpy, (a, b, out)), *shape, *steps, *blocks, start)
    np.testing.assert_array_equal(out, a.astype(np.int32) @ b.astype(np.int32) + start)


def takes_the_unit(machine, check):
    for cpu in WITH_UNIT, PLAIN:
        machine(cpu)
        check()
    machine(LIAR)
    with pytest.raises(KernelCrashError, match="illegal instruction"):
        check()


@pytest.mark.parametrize(("types", "orders"), list(zip(MIXES, itertools.cycle(["CC", "CF", "FC"]))))
def test_any_mix_of_signs_in_either_order(machine, types, orders):
    takes_the_unit(machine, lambda: check_product(types, orders=orders))
    machine(A100, MATRIX="on")
    check_product(types, orders=orders)


@pytest.mark.parametrize(
    ("shape", "blocks", "start"),
    [
        ((1, 1, 1), (1, 1, 1), 0),
        ((1, 70, 33), (16, 16, 8), 3),
        ((9, 3, 1100), (4, 2, 512), 0),
        ((130, 150, 700), (128, 128, 64), -5),
    ],
)
def test_blocks_of_any_size(machine, shape, blocks, start):
    takes_the_unit(machine, lambda: check_product(shape=shape, blocks=blocks, start=start))
    machine(A100, MATRIX="on")
    check_product(shape=shape, blocks=blocks, start=start)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]
)
def test_gathered_masked_and_overlapping_steps(machine, seed):
    machine(WITH_UNIT, MATRIX="on")
    check_case(seed, [torch.int8])


@triton.jit
def short_steps_kernel(a, b, out, left_end, right_end, hop, STEPS: tl.constexpr, N: tl.constexpr):
    """Each step ends early in both factors, as the runs of a convolution's window do."""
    row, column, k = tl.arange(0, 16)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 32)
    sums = tl.zeros((16, N), tl.int32)
    for step in range(STEPS):
        across, down = k[None, :], k[:, None]
        left = tl.load(a + row * 512 + step * hop + across, across < left_end, 3)
        right = tl.load(b + (step * 32 + down) * N + column, down < right_end, 0)
        sums = tl.dot(left, right, sums)
    tl.store(out + row * N + column, sums)


@pytest.mark.parametrize(("dtype", "columns"), [(np.int8, 64), (np.int16, 128)])
def test_steps_that_end_early_in_either_factor(machine, dtype, columns):
    machine(WITH_UNIT, MATRIX="on")
    rng, steps = np.random.default_rng(0), 11
    a = rng.integers(-128, 128, (16, 512), dtype)
    b = rng.integers(-128, 128, (steps, 32, columns), np.int8)
    for left_end, right_end, hop in itertools.product([0, 5, 21, 32], [1, 21, 27], [16, 21, 32]):
        out = np.zeros((16, columns), np.int32)
        arrays = map(from_numpy, (a, b, out))
        short_steps_kernel[(1,)](*arrays, left_end, right_end, hop, steps, columns)
        left = np.stack([a[:, step * hop :][:, :32] for step in range(steps)]).astype(np.int32)
        left[..., left_end:] = 3
        np.testing.assert_array_equal(out, (left[..., :right_end] @ b[:, :right_end]).sum(0))


def test_a_loop_of_no_steps_leaves_the_sums_cleared(machine):
    machine(WITH_UNIT, THREADS=1)
    check_product()  # so that the arena is not zeros
    a, out = np.ones((32, 32), np.int8), np.full((37, 45), 7, np.int32)
    for depth in 300, 0:
        product_kernel[2, 1](
            *map(from_numpy, (a, a, out)), 37, 45, depth, 0, 0, 0, 0, 32, 64, 32, 0
        )
        assert (out == depth).all()


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_a_k1_gives_the_same_on_any_number_of_threads(machine, threads):
    machine(K1, THREADS=threads)
    for _ in range(3):  # later launches know which cores are the fast ones
        check_product(shape=(300, 300, 70))


def test_the_variable_overrides_the_choice(machine):
    machine(LIAR, MATRIX="off")
    check_product()
    machine(PLAIN, MATRIX="on")
    with pytest.raises(LaunchError, match="MATRIX is on, but no core"):
        check_product()
    machine(A100, MCPU="spacemit-x60", MATRIX="on")
    with pytest.raises(LaunchError, match="tiles for a VLEN of 256, and this core's is 1024"):
        check_product()
    machine(A100, MCPU="spacemit-x60", MATRIX="auto")
    check_product()


def test_an_isa_string_may_name_the_unit(machine):
    machine("", MARCH="rv64gcv_xsmtvdot", MATRIX="on")
    check_product()


def generated_with_bytes(count):
    programs = (build(seed, statements_of(seed)) for seed in itertools.count())
    return itertools.islice((p for p in programs if "out_dtype=tl.int32" in p.source()), count)


@pytest.mark.parametrize("cpu", [WITH_UNIT, A100], ids=["K1", "A100"])
@pytest.mark.parametrize("count", [25, pytest.param(250, marks=pytest.mark.slow)])
def test_generated_kernels(machine, tmp_path, cpu, count):
    machine(cpu, MATRIX="on")
    for at, program in enumerate(generated_with_bytes(count)):
        compare(program, tmp_path / f"kernel{at}.py", ["vector"])


def test_generated_kernels_reach_the_unit(machine, tmp_path):
    machine(LIAR)
    reached = 0
    for at, program in enumerate(generated_with_bytes(8)):
        try:
            compare(program, tmp_path / f"kernel{at}.py", ["vector"])
        except KernelCrashError:
            reached += 1
    assert reached >= 5

"""Wall time on this machine: launching, `native` against eager torch, and threads."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from triton_riscv.remote.boards import board
from triton_riscv.settings import current_settings, usable_cores
from triton_riscv.tools import installed_tools

from . import kernels
from .c_versions import CVersions, clang
from .cases import Case
from .machine import launch_seconds, on_board, real_machine, settings, shortest_seconds
from .problem import Problem
from .results import BenchError, Figure, Table

COMPUTE_BOUND = ("silu", "matmul_f32", "matmul_i8", "attention")
BATCH = 20  # of tiny launches, as one is too short for the clock


def _batch(action: Callable[[], object]) -> Callable[[], None]:
    def repeat() -> None:
        for _ in range(BATCH):
            action()

    return repeat


def tiny_launches(*, only_dispatch: bool = False) -> Callable[[], None]:
    import torch

    kernel, x, out = kernels.add_kernel, torch.ones(16), torch.zeros(16)
    if only_dispatch:
        return _batch(lambda: kernel.run(x, x, out, 16, BLOCK=16, grid=(1,), warmup=True))
    return _batch(lambda: kernel[(1,)](x, x, out, 16, BLOCK=16))


def launches(cases: list[Case], c: CVersions) -> list[Table]:
    launch, dispatch = tiny_launches(), tiny_launches(only_dispatch=True)

    def native() -> Figure:
        with settings(target="native"):
            ours, theirs = shortest_seconds(launch, dispatch, seconds=2, rounds=10)
        return Figure(1e6 * ours / BATCH, 1e6 * theirs / BATCH)

    def emulated() -> Figure:
        with tempfile.TemporaryDirectory() as folder, settings(target="qemu", qemu=""):
            source, program = Path(folder, "empty.c"), Path(folder, "empty")
            source.write_text("int main(void) { return 0; }\n")
            clang("-static", source, "-o", program)
            command = [installed_tools().path("qemu"), program]
            ours, start = shortest_seconds(
                launch, lambda: subprocess.check_call(command), seconds=2
            )
        return Figure(1e6 * ours / BATCH, 1e6 * start)

    table = Table(
        "A tiny launch: native over Triton's dispatch, qemu over starting an emulator",
        ("µs", "reference, µs"),
    )
    table.measure("native", native)
    if installed_tools().entries.get("qemu"):
        table.measure("qemu", emulated)
    table.aim("native", max, 2, workloads=["native"])
    table.aim("qemu", max, 0.2, workloads=["qemu"])
    return [table]


def _checked(case: Case) -> Problem:
    problem = case.prepare()
    problem.launch()
    problem.check()
    return problem


def against_torch(cases: list[Case], c: CVersions) -> list[Table]:
    import torch

    def compare(case: Case) -> Figure:
        problem = _checked(case)
        if not problem.eager:
            raise BenchError("it has no version in eager torch")
        eager = partial(problem.eager, torch, *map(torch.from_numpy, problem.arrays))
        ours, theirs = shortest_seconds(problem.launch, eager, seconds=1.2)
        return Figure(1e6 * ours, 1e6 * theirs)

    threads = current_settings().threads
    torch.set_num_threads(threads)
    table = Table(f"native over eager torch, both on {threads} threads", ("µs", "torch, µs"))
    with settings(target="native"):
        for case in cases:
            table.measure(case, compare, case)
    table.aim_at_mean(1.5)
    table.aim("worst", max, None)
    return [table]


def threads(cases: list[Case], c: CVersions) -> list[Table]:
    def compare(case: Case) -> Figure:
        if (board.describe(current_settings()).cores if on_board() else usable_cores()) < 2:
            raise BenchError("kernels may use one core only")
        problem = _checked(case)

        def best(count: int) -> float:
            with settings(threads=count):
                return launch_seconds(problem.launch, seconds=0.2)

        one, two = map(min, zip(*((best(1), best(2)) for _ in range(5)), strict=True))
        return Figure(1e6 * one, 1e6 * two)

    where = "board" if on_board() else "native"
    table = Table(f"{where}: time on one thread over time on two", ("one, µs", "two, µs"))
    with real_machine(threads=2):
        for case in cases:
            table.measure(case, compare, case)
    table.aim("least", min, 1.8, at_least=True)
    return [table]

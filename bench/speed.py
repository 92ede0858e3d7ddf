"""The RISC-V code against the intrinsics reference, and against its own past."""

import json
from collections.abc import Callable
from pathlib import Path

from triton_riscv.compilation.target import HOST_IS_RISCV, host_cores
from triton_riscv.remote.boards import board
from triton_riscv.settings import current_settings

from .c_versions import CVersions
from .cases import Case
from .counting import Count, count_one_launch
from .machine import VLEN, launch_seconds, on_board, real_machine, riscv_code, settings
from .problem import Problem
from .results import BenchError, Figure, Table

BASELINE = Path(__file__).with_name("baseline.json")
TOLERATED_LOSS = 1.03


def count(problem: Problem, vlen: int = VLEN, *, misses: bool = False) -> Count:
    def launch(times: int) -> None:
        for _ in range(times):
            problem.launch()

    with riscv_code(vlen):
        counted = count_one_launch(launch, vlen, misses=misses)
    problem.check()
    return counted


def in_beats(case: Case, c: CVersions, misses: bool) -> Figure:
    counted = count(case.prepare(), misses=misses)
    return Figure(counted.beats, c.beats("intrinsics", case), counted.details())


def in_microseconds(case: Case, c: CVersions, version: str) -> Figure:
    problem = case.prepare()
    with real_machine(threads=1):
        problem.launch()
        problem.check()
        seconds = launch_seconds(problem.launch, seconds=0.3)
    return Figure(seconds * 1e6, c.seconds(version, case) * 1e6)


def _against_c(what: str, cases: list[Case], c: CVersions, misses: bool) -> Table:
    if HOST_IS_RISCV or on_board():
        cores = board.describe(current_settings()).isa if on_board() else host_cores()
        version = "intrinsics" if "v" in cores.present else "scalar"
        table = Table(f"{what}: wall time on one thread, over C ({version})", ("µs", "C, µs"))
        for case in cases:
            table.measure(case, in_microseconds, case, c, version)
    else:
        table = Table(f"{what}: beats at VLEN {VLEN}, over RVV intrinsics", ("beats", "intrinsics"))
        for case in cases:
            table.measure(case, in_beats, case, c, misses)
    return table


def yardstick(cases: list[Case], c: CVersions, *, misses: bool) -> list[Table]:
    table = _against_c("Yardstick", cases, c, misses)
    table.aim_at_mean(1.15)
    table.aim("worst", max, 1.5)
    return [table]


def variants(cases: list[Case], c: CVersions, *, misses: bool) -> list[Table]:
    table = _against_c("Other blocks and shapes", cases, c, misses)
    table.aim_at_mean(1.3)
    table.aim("worst", max, 1.8)
    return [table]


def field(cases: list[Case], c: CVersions, *, vlen: int, march: str, misses: bool) -> list[Table]:
    def over_floor(case: Case) -> Figure:
        problem = case.prepare()
        if not problem.floor:
            raise BenchError("it has no floor")
        counted = count(problem, vlen, misses=misses)
        return Figure(counted.beats, max(1, round(problem.floor * 32 / vlen)), counted.details())

    isa = f" for {march}" if march else ""
    table = Table(f"Field set{isa}: beats at VLEN {vlen}, over the floor", ("beats", "floor"))
    with settings(**{"march": march} if march else {}):
        for case in cases:
            table.measure(case, over_floor, case)
    has_targets = vlen == VLEN and not march
    table.aim_at_mean(2.4 if has_targets else None)
    table.aim("worst", max, 6 if has_targets else None)
    return [table]


def against_baseline(
    cases: list[Case],
    *,
    rewrite: bool,
    baseline: Path = BASELINE,
    beats: Callable[[Case], int] = lambda case: count(case.prepare()).beats,
) -> Table:
    """A loss of over 3% on any case is an error, unless the baseline is being rewritten."""
    document = json.loads(baseline.read_bytes())
    stored: dict[str, int] = document["beats"]

    def compare(case: Case) -> Figure:
        now = beats(case)
        figure = Figure(now, stored.get(str(case), now))
        if rewrite:
            stored[str(case)] = now
        elif str(case) not in stored:
            raise BenchError(f"it is not in {baseline.name}; add it with --write-baseline")
        elif figure.ratio > TOLERATED_LOSS:
            raise BenchError(
                f"{now:,} beats is {figure.ratio - 1:.1%} over the baseline's "
                f"{figure.reference:,}; if that is meant, use --write-baseline"
            )
        return figure

    table = Table(f"Beats at VLEN {VLEN}, over the baseline", ("beats", "baseline"))
    for case in cases:
        table.measure(case, compare, case)
    if rewrite and not table.errors:
        baseline.write_text(json.dumps(document, indent=2) + "\n")
    return table

"""What the RISC-V code calls, and what compiling it costs."""

import math
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from .c_versions import CVersions
from .cases import Case
from .machine import execute, llvm, riscv_code, shortest_seconds
from .results import BenchError, Figure, Table

BLOCK_ELEMENTS = (256, 4096, 65536)
_BLOCK_COPIES = {"memcpy", "memmove", "memset"}
_SQUARE_BLOCKS = ("matmul_f32", "matmul_i8", "gemv", "transpose", "attention")


def called_functions(assembly: str) -> set[str]:
    called = re.findall(r"^\s*(?:call|tail)\s+(?:\w+,\s*)?([\w.]+)", assembly, re.MULTILINE)
    return set(called) - set(re.findall(r"^([\w.]+):", assembly, re.MULTILINE))


def calls(cases: list[Case], c: CVersions) -> list[Table]:
    def look(case: Case) -> Figure:
        called = called_functions(case.prepare().compile().asm["asm"])
        foreign = {name for name in called - _BLOCK_COPIES if not name.startswith("triton_riscv_")}
        return Figure(len(foreign), 1, {"note": " ".join(sorted(called))})

    table = Table("Calls, but for block copies and our runtime", ("functions", "kernels"))
    with riscv_code():
        for case in cases:
            table.measure(case, look, case)
    table.aim("calls of malloc, libm or any other", sum, 0)
    return [table]


def cold_compile(source: Any, target: GPUTarget | None = None) -> Callable[[], object]:
    def compile_again() -> None:
        with tempfile.TemporaryDirectory() as cache, triton.knobs.cache.scope():
            triton.knobs.cache.dir = cache
            triton.compile(source, target)

    return compile_again


def _code_bytes(compiled: Any) -> int:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        library.write_bytes(compiled.kernel)
        sections = execute(llvm("llvm-size"), "-A", library)
    return sum(map(int, re.findall(r"^\.(?:text|rodata)\S*\s+(\d+)", sections, re.MULTILINE)))


def _with_block(case: Case, elements: int) -> Case:
    side = math.isqrt(elements) if case.name in _SQUARE_BLOCKS else elements
    return replace(case, blocks=(side,) * len(case.blocks))


def _spread(values: list[float]) -> Figure:
    note = "  ".join(f"{value:.0f}" for value in values)
    by_block = dict(zip(BLOCK_ELEMENTS, values, strict=True))
    return Figure(max(values), min(values), {"by_block": by_block, "note": note})


def scaling(cases: list[Case], c: CVersions) -> list[Table]:
    kernels: dict[Case, list[Any]] = {}

    def sizes(case: Case) -> Figure:
        kernels[case] = [_with_block(case, n).prepare().compile() for n in BLOCK_ELEMENTS]
        return _spread([_code_bytes(kernel) for kernel in kernels[case]])

    def times(case: Case) -> Figure:
        if case not in kernels:
            raise BenchError("it does not compile")
        seconds = shortest_seconds(
            *(cold_compile(k.src) for k in kernels[case]), seconds=0, rounds=2
        )
        return _spread([1e3 * each for each in seconds])

    tables = []
    blocks = f"blocks of {', '.join(map(str, BLOCK_ELEMENTS))} elements"
    for what, unit, method in (("Code size", "bytes", sizes), ("Compile time", "ms", times)):
        table = Table(f"{what} for {blocks}: most over least", (f"most, {unit}", f"least, {unit}"))
        with riscv_code():
            for case in cases:
                table.measure(case.name, method, case)
        table.aim("worst", max, 1.5)
        tables.append(table)
    return tables


def compile_time(cases: list[Case], c: CVersions) -> list[Table]:
    def compare(case: Case) -> Figure:
        source = case.prepare().compile().src
        for_gpu = cold_compile(source, GPUTarget("cuda", 90, 32))
        ours, theirs = shortest_seconds(cold_compile(source), for_gpu, seconds=0, rounds=2)
        return Figure(1e3 * ours, 1e3 * theirs)

    table = Table("Cold compile for RISC-V, over Triton's for cuda:90", ("ms", "cuda:90, ms"))
    with riscv_code():
        for case in cases:
            table.measure(case, compare, case)
    table.aim_at_mean(1)
    table.aim("worst", max, None)
    return [table]

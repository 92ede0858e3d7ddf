"""How compile time grows with a kernel's length."""

from typing import Any

from triton.compiler import ASTSource

from . import long_kernels
from .compiling import cold_compile
from .machine import riscv_code, shortest_seconds
from .results import Figure, Table

KERNELS = (
    long_kernels.masked_copies,
    long_kernels.recurrence,
    long_kernels.filter_taps,
    long_kernels.branches,
)
_SIGNATURE = {"x": "*fp32", "out": "*fp32", "n": "i32", "STEPS": "constexpr", "BLOCK": "constexpr"}
_BLOCK = 128


def growth(short: int = 64, long: int = 640) -> list[Table]:
    def compare(kernel: Any) -> Figure:
        sources = (
            ASTSource(kernel, _SIGNATURE, {"STEPS": n, "BLOCK": _BLOCK}) for n in (long, short)
        )
        slow, quick = shortest_seconds(*map(cold_compile, sources), seconds=0, rounds=2)
        return Figure(1e3 * slow, 1e3 * quick)

    title = f"Cold compile of {long} unrolled steps over {short}"
    table = Table(title, (f"{long}, ms", f"{short}, ms"))
    with riscv_code():
        for kernel in KERNELS:
            table.measure(kernel.__name__, compare, kernel)
    table.aim("worst", max, 1.5 * long / short)
    return [table]

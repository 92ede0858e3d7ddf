"""The hot loops under llvm-mca: a second opinion on beats, from LLVM's models of real cores."""

import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_riscv.inspection.costs import KERNEL_FILES

from .c_versions import CVersions
from .cases import Case
from .counting import records
from .machine import execute, llvm, riscv_code
from .results import BenchError, Figure, Table

CORES = ("spacemit-x60", "sifive-x280")
_MCA = Path(__file__).parents[1] / ".nox/bench/bin/llvm-mca"  # of tools.yaml
_HOT_SHARE = 0.05
_ITERATIONS = 50


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    branch_target: int | None
    runs: int
    beats: int


@dataclass(frozen=True)
class Loop:
    body: list[Instruction]
    vtype: list[str]
    """Tells llvm-mca what the last vsetvli before the loop chose."""

    @property
    def beats(self) -> int:
        return sum(instruction.beats for instruction in self.body)

    @property
    def iterations(self) -> int:
        return self.body[-1].runs

    def cycles_per_iteration(self, core: str) -> float:
        lines = ["loop:", *self.vtype, *(instruction.text for instruction in self.body), ""]
        report = execute(
            *(_MCA, "-mtriple=riscv64", f"-mcpu={core}", f"-iterations={_ITERATIONS}"),
            *("--all-views=false", "--summary-view"),
            text="\n".join(lines),
        )
        return int(re.findall(r"Total Cycles:\s*(\d+)", report)[0]) / _ITERATIONS


def executed_instructions(case: Case) -> list[Instruction]:
    problem, runs, beats = case.prepare(), Counter[int](), Counter[int]()
    with riscv_code(), tempfile.TemporaryDirectory() as folder:
        for record in records("sites", problem.launch, files=KERNEL_FILES):
            address, times, cost = map(int, record.split()[:3])
            runs[address] += times
            beats[address] += cost
        library = Path(folder, "kernel.so")
        library.write_bytes(problem.compile().kernel)
        listing = execute(llvm("llvm-objdump"), "-d", "--no-show-raw-insn", library)
    instructions = []
    for where, text in re.findall(r"^ *([0-9a-f]+):\s+(.*)", listing, re.MULTILINE):
        address, branch = int(where, 16), re.fullmatch(r"(.*)0x([0-9a-f]+) <.*>", text)
        if runs[address]:
            text = branch[1] + "loop" if branch else text
            target = int(branch[2], 16) if branch else None
            instructions.append(Instruction(address, text, target, runs[address], beats[address]))
    return instructions


def hot_loops(code: list[Instruction]) -> list[Loop]:
    """Innermost loops, without the paths that few of their iterations take."""
    spans = [
        (i.branch_target, i.address)
        for i in code
        if i.branch_target is not None and i.branch_target <= i.address
    ]
    loops: list[Loop] = []
    total = sum(instruction.beats for instruction in code)
    for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
        inside = [i for i in code if start <= i.address <= end]
        body = [i for i in inside if 2 * i.runs >= inside[-1].runs]
        is_outer = any(i.runs > 2 * inside[-1].runs for i in inside)
        if is_outer or any(set(body) & set(loop.body) for loop in loops):
            continue
        before = "\n".join(i.text for i in code if i.address < start)
        vtype = [
            f"# LLVM-MCA-RISCV-{name} {value.upper()}"
            for setting in re.findall(r"vseti?vli.* (e\d+), (mf?\d)", before)[-1:]
            for name, value in zip(("SEW", "LMUL"), setting, strict=True)
        ]
        if (loop := Loop(body, vtype)).beats >= _HOT_SHARE * total:
            loops.append(loop)
    return sorted(loops, key=lambda loop: -loop.beats)


def report(cases: list[Case], c: CVersions) -> list[Table]:
    code: dict[Case, list[Instruction]] = {}

    def estimate(case: Case, core: str) -> Figure:
        if not _MCA.exists():
            raise BenchError("llvm-mca 22 is not installed; run `nox -s bench -- mca`")
        if case not in code:
            code[case] = executed_instructions(case)
        loops: list[dict[str, Any]] = [
            {
                "iterations": loop.iterations,
                "beats": loop.beats,
                "cycles_per_iteration": loop.cycles_per_iteration(core),
                "assembly": [" ".join(i.text.split()) for i in loop.body],
            }
            for loop in hot_loops(code[case])
        ]
        if not loops:
            raise BenchError("no loop takes a twentieth of its beats")
        cycles = sum(loop["iterations"] * loop["cycles_per_iteration"] for loop in loops)
        beats = sum(loop["beats"] for loop in loops)
        note = f"{len(loops)} hot, {beats / sum(i.beats for i in code[case]):.0%} of all beats"
        return Figure(round(cycles), beats, {"loops": loops, "note": note})

    tables = []
    for core in CORES:
        tables.append(
            Table(f"Hot loops: llvm-mca's cycles on {core}, over beats", ("cycles", "beats"))
        )
        for case in cases:
            tables[-1].measure(case, estimate, case, core)
        tables[-1].aim("least", min, None)
        tables[-1].aim_at_mean(None)
        tables[-1].aim("most", max, None)
    return tables

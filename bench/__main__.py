"""Measures the generated code, the compiler and the launcher."""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import triton

from triton_riscv import TritonRiscvError
from triton_riscv.compilation.target import HOST_IS_RISCV, default_march
from triton_riscv.launch.target_choice import launch_target
from triton_riscv.settings import current_settings

from . import compiling, front_ends, hot_loops, speed, timing, unrolling
from .c_versions import CVersions
from .cases import FIELD, VARIANTS, WORKLOADS, YARDSTICK, Case, parse_case
from .chart import bar_chart
from .counting import counting_emulator
from .machine import VLEN, on_board
from .results import BenchError, Table


class Row(NamedTuple):
    summary: str
    run: Callable[[list[Case], CVersions], list[Table]]
    cases: list[Case] | None
    """None if the row has kernels of its own."""
    possible: bool = True
    counts: bool = False


def _field_row(summary: str, *, vlen: int = VLEN, march: str = "") -> Row:
    run = partial(speed.field, vlen=vlen, march=march)
    return Row(summary, run, FIELD, possible=not HOST_IS_RISCV, counts=True)


ROWS = {
    "yardstick": Row(
        "beats over RVV intrinsics; wall time on a board",
        speed.yardstick,
        YARDSTICK,
        counts=not HOST_IS_RISCV,
    ),
    "variants": Row(
        "the same with other block sizes and shapes",
        speed.variants,
        VARIANTS,
        counts=not HOST_IS_RISCV,
    ),
    "field": _field_row("the kernels of model libraries and Inductor: beats over their floors"),
    "rva23": _field_row("the same for RVA23", march="rva23u64"),
    "rva23-half": _field_row(
        "the same with its optional 16-bit arithmetic", march="rva23u64_zfh_zvfh_zvfbfwma"
    ),
    "vlen128": _field_row("the same at VLEN 128", vlen=128),
    "vlen1024": _field_row("the same at VLEN 1024", vlen=1024),
    "mca": Row(
        "the hot loops under llvm-mca, for two cores",
        hot_loops.report,
        YARDSTICK,
        possible=platform.machine() == "x86_64",  # tools.yaml has llvm-mca for no other
        counts=True,
    ),
    "calls": Row("calls of malloc or scalar libm", compiling.calls, YARDSTICK + VARIANTS + FIELD),
    "scaling": Row("code size and compile time by block size", compiling.scaling, YARDSTICK),
    "length": Row(
        "compile time of 640 unrolled steps over 64", lambda cases, c: unrolling.growth(), None
    ),
    "compile": Row(
        "cold compile over Triton's for cuda:90",
        compiling.compile_time,
        YARDSTICK,
        possible="nvidia" in triton.backends.backends and not HOST_IS_RISCV,
    ),
    "launch": Row("a tiny launch on each target", timing.launches, [WORKLOADS["add"]]),
    "portable": Row(
        "cold compile and tiny launch, portable front end over the wheel",
        front_ends.portable_over_wheel,
        YARDSTICK,
        possible=front_ends.HAS_WHEEL,
    ),
    "native": Row("wall time over eager torch", timing.against_torch, YARDSTICK),
    "threads": Row(
        "two threads over one",
        timing.threads,
        [WORKLOADS[name] for name in timing.COMPUTE_BOUND],
    ),
}
BASELINE_ROWS = {"yardstick": YARDSTICK, "variants": VARIANTS, "field": FIELD}
BOARD_ROWS = ("yardstick", "variants", "threads")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="rows:\n"
        + "".join(f"  {name:<12}{row.summary}\n" for name, row in ROWS.items())
        + "\nworkloads, as NAME:SHAPE:BLOCKS:\n"
        + "".join(f"  {case}\n" for case in WORKLOADS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="a row, a workload, or a case of your own as NAME:SHAPE:BLOCKS (default: all)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("build/bench"),
        metavar="FOLDER",
        help="for results.json and results.svg (default: %(default)s)",
    )
    instead = parser.add_mutually_exclusive_group()
    for flag, summary in {
        "--check": "fail if a case costs over 3%% more beats than in bench/baseline.json",
        "--write-baseline": "store today's beats in bench/baseline.json",
        "--write-reference": "store the beats of the C versions, for cases that have none yet",
    }.items():
        instead.add_argument(flag, action="store_true", help=summary)
    return parser


def _selected(cases: list[Case], names: list[str]) -> list[Case]:
    words = [name for name in names if name not in ROWS]
    if not words:
        return cases
    own = [parse_case(word) for word in words if word not in WORKLOADS]
    # A case of the user's goes with the rows of its own set, whose references differ.
    in_field = {WORKLOADS[case.name] in FIELD for case in cases}
    own = [case for case in own if (WORKLOADS[case.name] in FIELD) in in_field]
    return [case for case in cases if case.name in words] + own


def _measure(options: argparse.Namespace, c: CVersions) -> dict[str, list[Table]]:
    names = options.names
    if unknown := [n for n in names if n not in ROWS and n.partition(":")[0] not in WORKLOADS]:
        raise BenchError(f"{unknown[0]} is not one of {', '.join([*ROWS, *WORKLOADS])}")
    if options.write_reference:
        c.store_missing(_selected(YARDSTICK + VARIANTS, names))
        return {}
    if options.check or options.write_baseline:
        counting_emulator()
        sets = [name for name in BASELINE_ROWS if name in names] or list(BASELINE_ROWS)
        counted = _selected([case for name in sets for case in BASELINE_ROWS[name]], names)
        return {"baseline": [speed.against_baseline(counted, rewrite=options.write_baseline)]}
    rows = {name: ROWS[name] for name in names if name in ROWS}
    timed_there = {name: ROWS[name] for name in BOARD_ROWS if on_board()}
    rows = rows or timed_there or ROWS
    if any(row.counts and row.possible for name, row in rows.items() if name not in timed_there):
        counting_emulator()
    results = {}
    for name, row in rows.items():
        if not row.possible:
            print(f"\nThe row `{name}` cannot be measured on this machine.")
        elif row.cases is None:
            if name in names or not names:
                results[name] = row.run([], c)
        elif cases := _selected(row.cases, names):
            results[name] = row.run(cases, c)
    return results


def _write(results: dict[str, list[Table]], folder: Path) -> None:
    settings = current_settings()
    document = {
        "format": 1,
        "host": platform.machine(),
        "triton": triton.__version__,
        **({"board": str(settings.board)} if settings.board else {}),
        "march": launch_target(settings).march if settings.board else default_march(settings),
        "lowering": settings.lowering,
        "rows": {name: [table.as_json() for table in tables] for name, tables in results.items()},
    }
    (folder / "results.json").write_text(json.dumps(document, indent=2) + "\n")
    chart = bar_chart([table for tables in results.values() for table in tables])
    (folder / "results.svg").write_text(chart, encoding="utf-8")
    print(f"\nWrote results.json and results.svg in {folder}")


def main() -> int:
    options = _parser().parse_intermixed_args()
    try:
        if triton.knobs.runtime.interpret:
            raise BenchError("TRITON_INTERPRET is set, so no kernel would be compiled")
        os.environ["TRITON_DEFAULT_BACKEND"] = "cpu"
        options.output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="triton-riscv-") as scratch:
            results = _measure(options, CVersions(Path(scratch)))
        if results:
            _write(results, options.output)
    except (BenchError, TritonRiscvError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return int(any(table.errors for tables in results.values() for table in tables))


if __name__ == "__main__":
    sys.exit(main())

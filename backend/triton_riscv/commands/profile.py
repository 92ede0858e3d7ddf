"""`triton-riscv profile`: what each kernel and source line of a script costs as RISC-V code."""

import argparse
import json
import linecache
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import SettingError, TritonRiscvError
from ..inspection.costs import Cost, KernelCost, read_costs
from ..inspection.listing import Origin
from ..remote.qemu.beats import emulated_vlen, plugin_option
from ..settings import Settings, current_settings
from ..system import programs
from ..tools import installed_tools

_GET_PLUGINS = "run `triton-riscv bootstrap --with qemu-plugins`"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="triton-riscv profile",
        description="Run a script on the qemu target, and count the instructions, beats and "
        "cache misses of each kernel and source line. Beats and caches are models, not time.",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print the counts as JSON; the script's output goes to standard error",
    )
    parser.add_argument(
        "--no-misses",
        dest="misses",
        action="store_false",
        help="leave out the model of the caches, which is faster",
    )
    parser.add_argument("script", type=Path, metavar="SCRIPT.py")
    rest = parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    rest.required = False
    return parser


def main(argv: Sequence[str]) -> int:
    options = _parser().parse_args(argv)
    try:
        if not options.script.is_file():
            raise SettingError(f"{options.script} is not a file")
        os.environ["TRITON_RISCV_TARGET"] = "qemu"
        settings = current_settings()
        command = [sys.executable, str(options.script.absolute()), *options.arguments]
        status, kernels = _count(command, settings, quiet=options.json, misses=options.misses)
    except TritonRiscvError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    if status:
        print(f"error: {options.script} ended with status {status}", file=sys.stderr)
    elif not kernels:
        print(f"error: {options.script} launched no kernel on the qemu target", file=sys.stderr)
    if kernels and options.json:
        listed = [_as_json(kernel, misses=options.misses) for kernel in kernels]
        print(
            json.dumps({"format": 1, "vlen": emulated_vlen(settings), "kernels": listed}, indent=2)
        )
    elif kernels:
        print("\n".join(_as_table(kernels, emulated_vlen(settings), misses=options.misses)))
    return status or int(not kernels)


def _count(
    command: list[str], settings: Settings, *, quiet: bool, misses: bool
) -> tuple[int, list[KernelCost]]:
    qemu = _emulator_with_plugins(settings)
    with programs.scratch_folder() as scratch:
        records = scratch / "sites"
        records.touch()
        option = plugin_option(records, settings, caches="on" if misses else "off")
        environment = os.environ | {"TRITON_RISCV_QEMU": qemu, "QEMU_PLUGIN": option}
        # Threads repeat a kernel's set-up for each share of the grid, so their counts vary.
        environment.setdefault("TRITON_RISCV_THREADS", "1")
        environment.pop("TRITON_INTERPRET", None)
        with programs.start(command, env=environment, stdout=2 if quiet else None) as script:
            # Ctrl-C stops the script; what has run is still reported.
            previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
            status = script.wait()
            signal.signal(signal.SIGINT, previous)
        return status if status >= 0 else 128 - status, read_costs(records.read_bytes())


def _emulator_with_plugins(settings: Settings) -> str:
    chosen = settings.qemu or installed_tools().entries.get("qemu_plugins")
    if not chosen:
        raise SettingError(f"profiling needs a QEMU with plugin support; {_GET_PLUGINS}")
    program = shutil.which(chosen)
    if not program:
        raise SettingError(f"the emulator {chosen} is not an executable file; {_GET_PLUGINS}")
    if "QEMU_PLUGIN" not in programs.run([program, "-h"], check=False).stdout:
        raise SettingError(
            f"{program} has no plugin support; unset TRITON_RISCV_QEMU and {_GET_PLUGINS}"
        )
    return os.path.abspath(program)


def _in_source_order(kernel: KernelCost) -> list[tuple[Origin | None, Cost]]:
    return sorted(kernel.lines.items(), key=lambda item: (item[0] is None, item[0]))


def _as_json(kernel: KernelCost, *, misses: bool) -> dict[str, object]:
    def counts(cost: Cost) -> dict[str, float]:
        counted = {name: n for name, n in asdict(cost).items() if misses or "misses" not in name}
        return counted | {"vector_share": cost.vector_share}

    lines = [
        {"file": origin and origin.file, "line": origin and origin.line, **counts(cost)}
        for origin, cost in _in_source_order(kernel)
    ]
    return {
        "name": kernel.name,
        "variants": kernel.variants,
        **counts(kernel.total),
        "lines": lines,
    }


def _as_table(kernels: Sequence[KernelCost], vlen: int, *, misses: bool) -> Iterator[str]:
    all_beats = sum(kernel.total.beats for kernel in kernels)

    def row(cost: Cost, label: str) -> str:
        missed = f" {cost.l1_misses:>12,} {cost.l2_misses:>12,}" if misses else ""
        return (
            f"{cost.instructions:>15,} {cost.beats:>15,} {cost.beats / all_beats:>7.1%} "
            f"{cost.vector_share:>13.1%}{missed}  {label}"
        )

    yield f"\nSummed over all launches, emulated at VLEN {vlen}.\n"
    heading = f"{'instructions':>15} {'beats':>15} {'of all':>7} {'vector share':>13}"
    heading += f" {'L1 misses':>12} {'L2 misses':>12}" if misses else ""
    yield f"{heading}  kernel and line"
    for kernel in kernels:
        variants = f" ({kernel.variants} variants)" if kernel.variants > 1 else ""
        yield row(kernel.total, kernel.name + variants)
        for origin, cost in _in_source_order(kernel):
            if origin:
                source = linecache.getline(*origin).strip()
                yield row(cost, f"  {Path(origin.file).name}:{origin.line}  {source}")
            else:
                yield row(cost, "  (no one line: set-up, loop control, spills)")
        yield ""

"""The workloads in C (bench/reference): building, checking and measuring them."""

import json
from pathlib import Path
from typing import Any

from triton_riscv.compilation.target import HOST_IS_RISCV
from triton_riscv.tools import installed_tools

from .cases import YARDSTICK, Case
from .counting import count_one_launch, counting_emulator
from .machine import VLEN, execute, execute_on_board, llvm, on_board

SOURCES = Path(__file__).parent / "reference"
FIGURES = SOURCES / "beats.json"

# The intrinsics are compiled as written: rescheduling them spills the full register tiles.
_AS_WRITTEN = (
    *("-fno-vectorize", "-fno-slp-vectorize", "-fno-math-errno", "-fno-strict-aliasing"),
    *("-mllvm", "-enable-misched=false", "-mllvm", "-disable-lsr"),
)
VERSIONS = {
    "intrinsics": ("intrinsics.c", "-march=rv64gcv", *_AS_WRITTEN),
    "autovec": ("plain.c", "-march=rv64gcv", "-ffast-math"),
    "scalar": ("plain.c", "-march=rv64gc"),
}


def clang(*arguments: object) -> None:
    entries = installed_tools().entries
    flags = ["--target=riscv64-linux-gnu", "-fuse-ld=lld", "-Qunused-arguments"]
    if entries.get("sysroot"):
        flags += ["--no-default-config", f"--sysroot={entries['sysroot']}"]
        flags += [f"--gcc-install-dir={entries['gcc_install_dir']}"]
    execute(llvm("clang"), *flags, *arguments)


class CVersions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def program(self, version: str) -> Path:
        program = self._folder / version
        if not program.exists():
            (source, *flags), code = VERSIONS[version], program.with_suffix(".o")
            clang("-O3", *flags, "-c", SOURCES / source, "-o", code)
            # The driver holds the checks, so it is never built with -ffast-math.
            driver = SOURCES / "driver.c"
            clang("-O2", "-march=rv64gc", "-static", driver, code, "-lm", "-o", program)
        return program

    def run(self, version: str, case: Case, mode: str | int) -> str:
        """`mode` is a number of launches, "check" or "time"."""
        cpu = f"rv64,v=true,vlen={VLEN},vext_spec=v1.0"
        emulate = [] if HOST_IS_RISCV else [counting_emulator(), "-cpu", cpu]
        return execute(*emulate, self.program(version), case.name, mode, *case.shape)

    def seconds(self, version: str, case: Case) -> float:
        run = execute_on_board if on_board() else execute
        run(self.program(version), case.name, "check", *case.shape)
        return float(run(self.program(version), case.name, "time", *case.shape))

    def beats(self, version: str, case: Case) -> int:
        """As stored, or else measured now."""
        stored = _stored()["cases"].get(case.problem_name, {})
        if version in stored:
            return int(stored[version])
        self.run(version, case, "check")
        return count_one_launch(lambda launches: self.run(version, case, launches)).beats

    def store_missing(self, cases: list[Case]) -> None:
        document = _stored()
        for case in cases:
            if case.problem_name not in document["cases"]:
                versions = list(VERSIONS) if case in YARDSTICK else ["intrinsics"]
                figures = {version: self.beats(version, case) for version in versions}
                print(case.problem_name, figures, flush=True)
                compiler = execute(llvm("clang"), "-dumpversion").strip()
                document["cases"][case.problem_name] = {"clang": compiler, **figures}
                FIGURES.write_text(json.dumps(document, indent=2) + "\n")


def _stored() -> dict[str, Any]:
    return dict(json.loads(FIGURES.read_bytes()))

"""The portable front end beside Triton's own library. Each is timed in a process of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from triton._C import libtriton

from triton_riscv.tools import installed_tools
from triton_riscv_bootstrap.store import Store

from .c_versions import CVersions
from .cases import Case, parse_case
from .compiling import cold_compile
from .machine import execute, riscv_code, settings, shortest_seconds
from .results import BenchError, Figure, Table
from .timing import BATCH, tiny_launches

HAS_WHEEL = libtriton.__file__.endswith(".so")
_LAUNCH = "launch"
_ROUNDS = 3


def install_portable(folder: Path) -> dict[str, str]:
    """Runs its recipe in a store of its own. Returns the variables with which Python imports it."""
    store = Store(folder / "store")
    for download in Store().downloads.glob("*/triton-*.whl"):
        link = store.download(download.parent.name, download.name)
        link.parent.mkdir(parents=True)
        link.symlink_to(download)
    elsewhere = (f"TRITON_RISCV_STORE={store.root}", f"TRITON_VENV={folder}/venv", "TRITON_DIR=")
    bootstrap = (sys.executable, "-m", "triton_riscv_bootstrap", "bootstrap", "--locked")
    execute("env", *elsewhere, *bootstrap, "--only=triton", "--source=triton=portable")
    (site,) = store.results.glob("triton-*/site-packages")
    # The environment's own tools file would warn that this Triton shadows the pinned one.
    tools = shutil.copy(installed_tools().file, folder)
    return {"PYTHONPATH": str(site), "TRITON_RISCV_TOOLS": str(tools)}


@contextmanager
def _timer(variables: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    root, environment = Path(__file__).parents[1], os.environ | variables
    with subprocess.Popen(
        command, cwd=root, env=environment, stdin=pipe, stdout=pipe, text=True
    ) as it:
        yield it


def _seconds(timer: subprocess.Popen[str], request: object) -> float:
    assert timer.stdin and timer.stdout
    if timer.poll() is None:
        print(request, file=timer.stdin, flush=True)
    if not (answer := timer.stdout.readline()):
        raise BenchError("the process that times it has ended")
    return float(answer)


def portable_over_wheel(cases: list[Case], c: CVersions) -> list[Table]:
    with (
        tempfile.TemporaryDirectory() as folder,
        _timer(install_portable(Path(folder))) as portable,
        _timer({}) as wheel,
    ):

        def compare(request: object, unit: float) -> Figure:
            rounds = [
                (_seconds(portable, request), _seconds(wheel, request)) for _ in range(_ROUNDS)
            ]
            ours, theirs = map(min, zip(*rounds, strict=True))
            return Figure(ours / unit, theirs / unit)

        compiles = Table("Cold compile, portable front end over the wheel", ("ms", "wheel, ms"))
        for case in cases:
            compiles.measure(case, compare, case, 1e-3)
        compiles.aim("worst", max, 2)
        launches = Table("A tiny launch, portable front end over the wheel", ("µs", "wheel, µs"))
        launches.measure("native", compare, _LAUNCH, 1e-6)
        launches.aim("native", max, 2)
    return [compiles, launches]


def _time(request: str) -> float:
    if request == _LAUNCH:
        with settings(target="native"):
            return shortest_seconds(tiny_launches(), seconds=0.5)[0] / BATCH
    with riscv_code():
        source = parse_case(request).prepare().compile().src
        return shortest_seconds(cold_compile(source), seconds=0, rounds=1)[0]


if __name__ == "__main__":
    for line in sys.stdin:
        print(_time(line.strip()), flush=True)

"""Bootstraps inside emulated riscv64 hosts, and runs kernels there from `@triton.jit`.

The compiler is cross-built once, for a bundle. A bare board takes all of that bundle; a full Debian
host takes the compiler alone, makes the rest as a board does, and runs the acceptance tests and a
small language model.
"""

import argparse
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

from ci.native.host import EmulatedHost, check_namespaces, run_session
from triton_riscv.tools import installed_tools
from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

SUBJECTS = ("basics", "arithmetic", "dot", "memory", "models", "reductions", "runtime", "shapes")
ACCEPTANCE = [f"tests/kernels/test_{subject}.py" for subject in SUBJECTS]
TESTS = {"vector": ACCEPTANCE, "scalar": ACCEPTANCE[:1]}  # by CPU
PARTS = ("bare", *TESTS, "models")
SHARED = Path("/shared")  # inside, the folder with the bundle and the binary cache
BUNDLE, CACHE = "bundle.tar", "cache"


def cpus() -> dict[str, str]:
    """QEMU's `-cpu` by name. Lanes that the ISA leaves undefined are filled with ones."""
    length = os.environ.get("TRITON_RISCV_VLEN") or "256"
    return {
        "vector": f"rv64,v=true,vlen={length},zfh=true,zvfh=true"
        ",rvv_ta_all_1s=true,rvv_ma_all_1s=true",
        "scalar": "rv64,v=false",
    }


def check(command: list[str], env: dict[str, str] | None = None) -> None:
    if subprocess.run(command, cwd=project.ROOT, env=os.environ | (env or {})).returncode:
        raise BootstrapError(f"this failed: {shlex.join(command)}", "Its output is above.")


def make_bundle(shared: Path, *choices: str) -> None:
    """It also leaves the downloads in our store, and what it cross-built in the binary cache."""
    command = [sys.executable, "-m", "triton_riscv_bootstrap", "bundle", "--locked"]
    cache = {"TRITON_RISCV_BINARY_CACHE": str(shared / CACHE)}
    check([*command, "--host=riscv64", *choices, f"--output={shared / BUNDLE}"], cache)


def try_bare_board(board: EmulatedHost) -> None:
    for made in (board.checkout / ".venv", *board.checkout.parent.glob(".*")):
        files.remove(made)
    board.run(["python3", "bootstrap/start.py", "--offline", f"--from={SHARED / BUNDLE}"])
    board.run([".venv/bin/triton-riscv", "doctor"])
    board.run([".venv/bin/python", "-P", "ci/native/softmax.py"], {"QEMU_CPU": cpus()["vector"]})


def run(store: Store, reporter: Reporter, arguments: argparse.Namespace, extra: list[str]) -> None:
    pytest = ["-m", "pytest", "-q", *extra]
    if platform.machine() == "riscv64":
        reporter.say("This host is riscv64 itself, so nothing is emulated.")
        check([sys.executable, *pytest, *ACCEPTANCE], {"TRITON_RISCV_TARGET": "native"})
        return
    check_namespaces()
    parts, shared = arguments.only or PARTS, store.builds / "riscv64-shared"

    def prepare(name: str) -> EmulatedHost:
        host = EmulatedHost.prepare(name, store, reporter, installed_tools().entries)
        shared.mkdir(parents=True, exist_ok=True)
        host.binds[SHARED] = shared
        return host

    with store.lock("emulated-host", reporter):
        if arguments.shell:
            host = prepare("riscv64-host")
            host.add_cross_launcher()
            host.run(["/bin/sh"])
            return
        if "bare" in parts:
            reporter.say("Bootstrapping a board that has only Python and NumPy", "bold")
            board = prepare("riscv64-bare")
            make_bundle(shared, "--python=3.13", "--without=torch")  # trixie's Python
            try_bare_board(board)
        if set(parts) - {"bare"}:
            reporter.say("Bootstrapping a board that has Debian's LLVM", "bold")
            host = prepare("riscv64-host")
            make_bundle(shared, "--python=3.14", "--with=transformers")  # forky's
            cross_built = ["--source=native=portable", f"--binary-cache={SHARED / CACHE}"]
            flags = [] if arguments.build_native else cross_built
            host.bootstrap(store, "--with=transformers", *flags)
            for name in (name for name in TESTS if name in parts):
                reporter.say(f"Running the kernels on the {name} CPU ({cpus()[name]})", "bold")
                command = [".venv/bin/python", *pytest, "-p", "ci.native.expected", *TESTS[name]]
                host.run(command, {"QEMU_CPU": cpus()[name], "EXPECTED_CPU": name})
            if "models" in parts:
                reporter.say("Compiling and exporting a small language model", "bold")
                command = [".venv/bin/python", "-P", "ci/native/models.py"]
                host.run(command, {"QEMU_CPU": cpus()["vector"]})
    reporter.say(f"Passed on the emulated riscv64 hosts: {', '.join(parts)}", "green")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="nox -s test-native --", epilog="The rest goes to pytest.", allow_abbrev=False
    )
    add = parser.add_argument
    add("--shell", action="store_true", help="open a shell in the host instead")
    add("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    add("--build-native", action="store_true", help="let the host build the compiler too")
    return run_session(run, parser)


if __name__ == "__main__":
    sys.exit(main())

"""Bootstraps inside an emulated riscv64 host, and runs the basic kernel tests there.

Triton would take days to build under emulation. So the tests first run here, which records each
launch's TTIR, and then again inside, where that TTIR is compiled and launched in process.
"""

import argparse
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

from ci.native.host import CHECKOUT, EmulatedHost
from triton_riscv.tools import installed_tools
from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

TESTS = "tests/kernels/test_basics.py"
# With the system's Python packages too, the host needs no network and no slow emulated pip.
FROM_THE_SYSTEM = ("llvm", "torch", "pytest", "bootstrap-packages")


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


def run(store: Store, reporter: Reporter, arguments: argparse.Namespace, extra: list[str]) -> None:
    pytest = ["-m", "pytest", "-q", TESTS, *extra]
    if platform.machine() == "riscv64":
        reporter.say("This host is riscv64 itself, so nothing is emulated.")
        check([sys.executable, *pytest], {"TRITON_RISCV_TARGET": "native"})
        return
    tools = installed_tools().entries
    with store.lock("emulated-host", reporter):
        host = EmulatedHost.prepare(store, reporter, tools)
        if arguments.shell:
            host.run(["/bin/sh"])
            return

        reporter.say("Bootstrapping under riscv64 Python", "bold")
        flags = [f"--source={name}=system" for name in FROM_THE_SYSTEM]
        flags += ["--without=triton", "--offline", f"--launcher={host.cross_launcher}"]
        bootstrap = ["python3", "-m", "triton_riscv_bootstrap", "bootstrap", *flags]
        host.run(bootstrap, {"PYTHONPATH": str(CHECKOUT / "bootstrap")})

        reporter.say("Making TTIR with this machine's Triton", "bold")
        launches = Path("build/launches.json")
        settings = {"LAUNCHES": str(host.checkout / launches), "TRITON_RISCV_TARGET": "native"}
        check([sys.executable, *pytest, "-p", "ci.native.record"], settings)

        for name, cpu in cpus().items():
            reporter.say(f"Running the kernels on the {name} CPU ({cpu})", "bold")
            settings = {"QEMU_CPU": cpu, "LAUNCHES": str(CHECKOUT / launches), "EXPECTED_CPU": name}
            host.run([".venv/bin/python", *pytest, "-p", "ci.native.replay"], settings)
    reporter.say("The kernels pass on the emulated riscv64 host, with and without V.", "green")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="nox -s test-native --", epilog="The rest goes to pytest."
    )
    parser.add_argument("--shell", action="store_true", help="open a shell in the host instead")
    store = Store()
    reporter = Reporter(store.logs)
    try:
        run(store, reporter, *parser.parse_known_args())
    except BootstrapError as error:
        reporter.failure(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

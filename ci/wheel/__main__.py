"""Bootstraps the toolchain that the wheel is to have, and assembles the wheel in there."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

from triton_riscv_bootstrap import project

_ENVIRONMENT = project.ROOT / ".nox/wheel"
_CHOICES = ("--source=triton=portable", "--without=torch", "--with=qemu-plugins,wheel-tools")


def main() -> int:
    parser = argparse.ArgumentParser(prog="nox -s wheel --")
    parser.add_argument("-o", "--output", type=Path, default=project.ROOT / "dist", metavar="DIR")
    output = parser.parse_args().output.absolute()
    if platform.machine() != "x86_64":
        parser.error("the wheel with a toolchain is for x86-64, and is built there")
    bootstrap = [sys.executable, "-m", "triton_riscv_bootstrap", "bootstrap", "--reset", "--locked"]
    assemble = [str(_ENVIRONMENT / "bin/python"), "-m", "ci.wheel.assemble", str(output)]
    variables = os.environ | {"TRITON_VENV": str(_ENVIRONMENT)}
    for command in [*bootstrap, *_CHOICES], assemble:
        if status := subprocess.run(command, cwd=project.ROOT, env=variables).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())

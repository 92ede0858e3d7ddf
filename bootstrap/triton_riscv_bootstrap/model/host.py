"""The machine and the Python that a toolchain is for."""

import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from triton_riscv_bootstrap.errors import BootstrapError

DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "riscv64": "riscv64"}
CONDA_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "riscv64": "linux-riscv64"}
ARCHITECTURES = tuple(DEBIAN_ARCHITECTURES)
_SPELLINGS = {"amd64": "x86_64", "x86-64": "x86_64", "64": "x86_64", "arm64": "aarch64"}


@dataclass(frozen=True)
class Host:
    arch: str
    python: str  # such as "3.11"
    interpreter: Path
    is_local: bool = True  # False when only planning for another machine or Python

    def __str__(self) -> str:
        return f"linux-{self.arch}, Python {self.python}"

    @cached_property
    def glibc_minor(self) -> int:
        if self.is_local:
            return int(platform.libc_ver()[1].split(".")[1])
        return 39 if self.arch == "riscv64" else 28  # the oldest that the pinned wheels run on

    @property
    def markers(self) -> dict[str, str]:
        """What a requirement's environment marker is evaluated against."""
        return {
            "platform_machine": self.arch,
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
        }


def local_architecture() -> str:
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        raise BootstrapError(
            "triton-riscv needs Linux with glibc", "Use a Linux machine, container or WSL."
        )
    return parse_architecture(platform.machine())


def parse_architecture(text: str) -> str:
    name = text.lower().removeprefix("linux-").removesuffix("-linux")
    name = _SPELLINGS.get(name, name)
    if name not in ARCHITECTURES:
        raise BootstrapError(f"unknown host {text!r}", f"The hosts are {', '.join(ARCHITECTURES)}.")
    return name


def choose_host(arch: str | None, python: str | None, environment: Path) -> Host:
    """An existing environment keeps its Python, whichever one runs the bootstrapper."""
    local = local_architecture()
    arch = parse_architecture(arch) if arch else local
    if python and re.fullmatch(r"3\.\d+", python):
        found = shutil.which(f"python{python}") if arch == local else None
        host = _probe(local, Path(found)) if found else None
        return host or Host(arch, python, Path(f"python{python}"), is_local=False)
    if python:
        host = _probe(local, Path(shutil.which(python) or python).absolute())
        if host is None:
            raise BootstrapError(
                f"--python {python} is not a working Python of version 3.11 or later",
                "Give a version such as 3.12, or the path of an interpreter.",
            )
    else:
        running = Path(sys.executable).resolve()
        existing = environment / "bin/python"
        host = _probe(local, existing) if existing.resolve() != running else None
        host = host or Host(local, "{}.{}".format(*sys.version_info), running)
    return host if arch == local else Host(arch, host.python, Path("python3"), is_local=False)


def _probe(arch: str, interpreter: Path) -> Host | None:
    script = "import sys; print(sys.version_info[1]); print(sys.executable)"
    try:
        output = subprocess.run(
            [interpreter, "-I", "-S", "-c", script], capture_output=True, text=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    minor, executable = output.splitlines()
    return Host(arch, f"3.{minor}", Path(executable).resolve()) if int(minor) >= 11 else None

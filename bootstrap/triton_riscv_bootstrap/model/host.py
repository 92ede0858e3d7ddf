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
_OLDEST_PYTHON = (3, 11)
_PYTHON_HINT = "Give --python a version such as 3.12, or the path of an interpreter."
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
    if python and re.fullmatch(r"[\d.]+", python):
        _check_version(python)
        is_running = python == "{}.{}".format(*sys.version_info)
        found = [shutil.which(f"python{python}"), sys.executable if is_running else None]
        probed = (_probe(local, Path(path)) for path in found if path and arch == local)
        absent = Host(arch, python, Path(f"python{python}"), is_local=False)
        return next(filter(None, probed), absent)
    if python:
        if named := re.fullmatch(r"python(\d\.\d+)", python):
            _check_version(named[1])
        host = _given(local, python)
    else:
        running = Path(sys.executable).resolve()
        existing = environment / "bin/python"
        kept = _probe(local, existing) if existing.resolve() != running else None
        host = kept or Host(local, "{}.{}".format(*sys.version_info), running)
    return host if arch == local else Host(arch, host.python, Path("python3"), is_local=False)


def _check_version(version: str) -> None:
    parts = re.fullmatch(r"(\d)\.(\d+)(\.\d+)?", version)
    if parts and (int(parts[1]), int(parts[2])) < _OLDEST_PYTHON:
        raise _too_old(f"--python {version} is too old")
    if not parts or parts[3] or parts[1] != "3":
        raise BootstrapError(f"--python {version} is not a version of the form 3.N", _PYTHON_HINT)


def _too_old(cause: str) -> BootstrapError:
    return BootstrapError(f"{cause}: triton-riscv needs Python 3.11 or later", _PYTHON_HINT)


def _given(arch: str, python: str) -> Host:
    path = Path(shutil.which(python) or python).expanduser().absolute()
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "is not a file, nor a program on PATH"
        raise BootstrapError(f"--python {python} {what}", _PYTHON_HINT)
    if not (answer := _ask(path)):
        raise BootstrapError(f"--python {python} is not a working Python", _PYTHON_HINT)
    version, executable = answer
    if version < _OLDEST_PYTHON:
        raise _too_old("--python {} is Python {}.{}".format(python, *version))
    return Host(arch, "{}.{}".format(*version), executable)


def _probe(arch: str, interpreter: Path) -> Host | None:
    try:
        return _given(arch, str(interpreter))
    except BootstrapError:
        return None


def _ask(interpreter: Path) -> tuple[tuple[int, int], Path] | None:
    """Its version and its real path. Python 2 understands the question too."""
    script = "import sys; print('%d %d %s' % (sys.version_info[:2] + (sys.executable,)))"
    command = [str(interpreter), "-E", "-s", "-S", "-c", script]
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        major, minor, executable = output.removesuffix("\n").split(" ", 2)
        return (int(major), int(minor)), Path(executable).resolve()
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None

"""What a recipe can ask of the system: a program, a header or a library."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from triton_riscv_bootstrap import process


@dataclass(frozen=True)
class Prerequisite:
    """Something that the system must have."""

    what: str
    is_present: bool
    package: str  # Debian's name for it, if it has one


def program(name: str | Path, package: str | None = None) -> Prerequisite:
    package = Path(name).name if package is None else package
    return Prerequisite(str(name), shutil.which(name) is not None, package)


def header(name: str, package: str) -> Prerequisite:
    probe = f"#if __has_include(<{name}>)\n/\n#endif\n"
    is_usual = Path("/usr/include", name).exists()
    is_present = is_usual or "/" in _ask_cc("-E", "-P", "-xc", "-", text=probe)
    return Prerequisite(f"the header {name}", is_present, package)


def library(name: str, package: str) -> Prerequisite:
    return Prerequisite(name, "/" in _ask_cc(f"-print-file-name={name}"), package)


def _ask_cc(*arguments: str, text: str = "") -> str:
    if not shutil.which("cc"):
        return ""
    env = process.clean_environment()
    argv = ["cc", *arguments]
    return subprocess.run(argv, input=text, env=env, capture_output=True, text=True).stdout

"""Gives the bootstrapper the libraries that it runs on, or says which one is wrong.

It imports none of them, so that it works when they are missing.
"""

import importlib.metadata
import os
import re
import sys
from pathlib import Path

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.engine import store_gone
from triton_riscv_bootstrap.errors import BootstrapError


def put_first() -> None:
    """Neither PYTHONPATH nor the user's own packages, such as pydantic 1, may replace them."""
    stray = {os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(":") if path}
    sys.path.sort(key=stray.__contains__)
    pinned = Path(sys.prefix, project.SHARE, "bootstrap-packages/site-packages")
    if pinned.is_dir():
        sys.path.insert(0, str(pinned.resolve()))


def diagnose(fault: Exception) -> BootstrapError | None:
    """For a failure that nothing else explains. It is named too, as the two may be unrelated."""
    shared = Path(sys.prefix, project.SHARE)
    if gone := sorted(str(link.readlink()) for link in shared.glob("*") if not link.exists()):
        return BootstrapError(store_gone.cause(gone), store_gone.HINT)
    if faults := list(filter(None, map(_unmet, project.distribution().requirements))):
        hint = (
            f"Run `pip install 'triton-riscv[{project.EXTRA}]'` there. Kernels need none of that."
            if project.WHEEL_TOOLS.is_dir()
            else "Install those versions there, or give triton-riscv an environment of its own, as "
            "`nox -s bootstrap` and `pipx install` do."
        )
        return BootstrapError(
            f"triton-riscv cannot run in {sys.prefix}: {'; '.join(faults)}\n"
            f"  {type(fault).__name__}: {fault}",
            hint,
        )
    return None


def _unmet(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement)[0]
    try:
        version = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "" if ";" in requirement else f"it needs {requirement}, which is not installed"
    for sign, bound in re.findall(r"(>=|<)([\d.]+)", requirement.partition(";")[0]):
        if (_numbers(version) < _numbers(bound)) != (sign == "<"):
            return f"it needs {requirement}, and {name} {version} is installed"
    return ""


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)))

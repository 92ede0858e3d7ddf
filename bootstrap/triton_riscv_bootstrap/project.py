"""Where the project's own files are: in a checkout, or inside the installed wheel."""

import os
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IS_CHECKOUT = not (PACKAGE / "data/toolchain.yaml").exists()
ROOT = PACKAGE.parents[1] if IS_CHECKOUT else PACKAGE / "data"
MANIFEST = ROOT / "toolchain.yaml"
SHARE = Path("share/triton-riscv")  # our folder in a Python environment
TOOLS = SHARE / "tools.json"
WHEEL_TOOLS = PACKAGE.parent / "triton_riscv_tools"  # only the platform wheel has it
EXTRA = "bootstrap"  # that wheel's extra for the bootstrapper's own packages


@dataclass(frozen=True)
class Distribution:
    version: str
    requirements: list[str]
    entry_points: dict[str, dict[str, str]]


def distribution() -> Distribution:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return Distribution(project["version"], project["dependencies"], groups)


def find(manifest: Path, relative: str) -> Path:
    """A recipe, patch series or source folder: the one beside the manifest, else ours."""
    beside = manifest.parent / relative
    return beside if beside.exists() else ROOT / relative


def default_environment() -> Path:
    if (Path(sys.prefix) / SHARE).is_dir():
        return Path(sys.prefix)
    return (ROOT if IS_CHECKOUT else Path.cwd()) / ".venv"


def named_environment() -> Path | None:
    """The environment that the user has chosen. Conda's base counts only when named."""
    if named := os.environ.get("TRITON_VENV"):
        return Path(os.path.abspath(os.path.expanduser(named)))
    conda = os.environ.get("CONDA_PREFIX")
    is_base = (
        os.environ.get("CONDA_DEFAULT_ENV") == "base" or Path(conda or "", "condabin").exists()
    )
    return Path(conda) if conda and not is_base else None

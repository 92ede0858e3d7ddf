"""What a recipe is. docs/recipes.md walks through writing one."""

import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_riscv_bootstrap import process, project, store
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Kind, Pin
from triton_riscv_bootstrap.model.wheels import SITE

if TYPE_CHECKING:
    from triton_riscv_bootstrap.building.steps import Steps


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


@dataclass(frozen=True)
class Toolchain:
    """An LLVM, with what it takes to build programs for this host against it."""

    prefix: Path
    cc: Path
    cxx: Path
    cmake: Path = Path("cmake")
    ninja: Path = Path("ninja")
    ccache: Path | None = None
    flags: list[str] = field(default_factory=list)  # for compiling and for linking
    link_flags: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Recipe:
    """How one component is had and verified.

    `recipes/NAME/recipe.py` defines subclasses named Prebuilt, Source and System. `build` acts
    only through its `steps`, so that --dry-run can print it for any host instead of running it.
    """

    workspace: Workspace
    name: str
    version: str
    kind: Kind
    pin: Pin
    needs: dict[str, "Recipe"]
    own_tree: Path | None = None  # the user's own tree, to be used as it is
    files: list[LockedFile] = field(default_factory=list)
    unlocked: list[str] = field(default_factory=list)  # what has no digest for this host yet
    key_inputs: dict[str, str] = field(default_factory=dict)
    key: str = ""
    is_staged: bool = False

    compiles = False  # takes every core, so it runs alone; worth keeping in a binary cache
    relocatable = True  # works in a store at another path
    uses_python = False  # the result is for one version of Python
    shapes_code = False  # can change the code generated for a kernel
    shadows = False  # its Python packages come before the environment's own
    package_in_source = ""  # where its source has the Python package; patches to that fit a wheel
    caveat = ""  # said with the evidence, before any work on it

    def build(self, steps: "Steps") -> None:
        """Fills `self.prefix`."""

    def verify(self, steps: "Steps") -> None:
        """Uses the result. It runs before the result becomes visible, and again in `verify`."""

    def check_environment(self, steps: "Steps", environment: Path) -> None:
        """Uses a complete Python environment, before it replaces the user's."""

    def prerequisites(self) -> list[Prerequisite]:
        return []

    def missing_prerequisites(self) -> list[Prerequisite]:
        return [item for item in self.prerequisites() if not item.is_present]

    def inputs(self) -> dict[str, str]:
        """What else decides the result, such as a system compiler's version.

        The key already has the pin, the patches, this code, the host and the keys of the needs.
        """
        return {}

    def toolchain(self) -> Toolchain | None:
        return None

    def tools(self) -> dict[str, Any]:
        """Entries for the tools file, which tells the backend where things are."""
        return {}

    def programs(self) -> dict[str, Path]:
        """Links to make in the environment's `bin`."""
        return {}

    def variables(self) -> dict[str, str | Path]:
        """What `triton-riscv env` prints."""
        return {}

    def preloads(self) -> list[Path]:
        """Shared libraries that Python must load before any other."""
        return []

    def python_paths(self) -> list[Path]:
        """Folders to put on the environment's import path."""
        site = self.prefix / SITE
        return [site] if self.uses_python or site.is_dir() else []

    @property
    def result(self) -> Path:
        """Where the finished result lives."""
        return self.workspace.store.result(self.name, self.key)

    @property
    def prefix(self) -> Path:
        """Where its files are now: beside `result` until they have been verified."""
        return store.staging(self.result) if self.is_staged else self.result

    @property
    def shared_folder(self) -> Path:
        return self.workspace.environment / project.SHARE

    def option(self, name: str, default: str | None = None) -> str:
        value = self.pin.options.get(name, default)
        if not isinstance(value, str):
            location = ("components", self.name, self.kind, "options", name)
            raise self.workspace.manifest.error(location, f"{self.name} needs one value for {name}")
        return value

    def list_option(self, name: str) -> list[str]:
        value = self.pin.options.get(name, [])
        return [value] if isinstance(value, str) else value

    def need(self, name: str) -> "Recipe":
        if name not in self.needs:
            location = ("components", self.name, "needs")
            raise self.workspace.manifest.error(location, f"{self.name} must list {name} in needs")
        return self.needs[name]

    def closure(self) -> list["Recipe"]:
        """This recipe and all that it needs, nearest first."""
        found = [self, *(other for need in self.needs.values() for other in need.closure())]
        return list(dict.fromkeys(found))

    def failed_check(self, cause: str) -> BootstrapError:
        return BootstrapError(
            cause, f"Check the pin of {self.name} in {self.workspace.manifest.path}."
        )

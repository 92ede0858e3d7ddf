"""A planned component: its pin, its needs, its place in the store, and what it offers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from triton_riscv_bootstrap import project, store
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Kind, Pin

SITE = "site-packages"  # a result's importable folder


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
class PlannedComponent:
    """A component as it is planned for one host: all that the steps know of its recipe."""

    workspace: Workspace
    name: str
    version: str
    kind: Kind
    pin: Pin
    needs: dict[str, Self]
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

    def compile_commands(self) -> list[dict[str, Any]]:
        """Its entries in the compile_commands.json that editors read."""
        return []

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

    def need(self, name: str) -> Self:
        if name not in self.needs:
            location = ("components", self.name, "needs")
            raise self.workspace.manifest.error(location, f"{self.name} must list {name} in needs")
        return self.needs[name]

    def closure(self) -> list[Self]:
        """This recipe and all that it needs, nearest first."""
        found = [self, *(other for need in self.needs.values() for other in need.closure())]
        return list(dict.fromkeys(found))

    def failed_check(self, cause: str) -> BootstrapError:
        return BootstrapError(
            cause, f"Check the pin of {self.name} in {self.workspace.manifest.path}."
        )

"""Components that a PC compiles for a board, and that reach the board in a bundle."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import cmake, trees
from triton_riscv_bootstrap.building.component import PlannedComponent
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

LOADER = "ld-linux-riscv64-lp64d.so.1"
_STARTER = """\
#!/bin/sh
# Starts {name} with the libraries that came with it, whatever the system's are.
self=$0
[ -L "$self" ] && self=$(realpath -- "$self")
here=${{self%/*}}
libraries=$here/{libraries}
exec "$libraries/{loader}" --library-path "$libraries" "$here/../libexec/{name}" "$@"
"""


class CrossBuilt(Recipe):
    """Its key is the same on both machines, so it holds nothing that only one of them knows.

    Option: `built-with`, the PC's own components that do the work.
    """

    compiles = True
    shapes_code = True
    pc: Mapping[str, PlannedComponent] = {}  # `bundle` gives these

    def prerequisites(self) -> list[Prerequisite]:
        return []

    def inputs(self) -> dict[str, str]:
        return {}

    def build(self, steps: Steps) -> None:
        if steps.announce("cross-build it on a PC, with `triton-riscv bundle`"):
            self.cross_build(steps)

    def cross_build(self, steps: Steps) -> None:
        raise NotImplementedError

    def prepare_toolchain(self) -> None:
        """Makes what its `toolchain` names, which is too large to be part of the result."""


def build_project(steps: Steps, prefix: Path, defines: Mapping[str, object]) -> None:
    """Builds and installs the component's CMake project with the toolchain of what it needs."""
    for need in steps.recipe.needs.values():
        if isinstance(need, CrossBuilt):
            need.prepare_toolchain()
    project = cmake.CMakeBuild(steps, trees.source_tree(steps), "portable")
    root = project.tools.prefix.parents[2]  # of usr/lib/llvm-N
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "riscv64",
        "CMAKE_SYSROOT": root,
        "CMAKE_PREFIX_PATH": project.tools.prefix,
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        **{f"CMAKE_FIND_ROOT_PATH_MODE_{of}": "ONLY" for of in ("INCLUDE", "LIBRARY", "PACKAGE")},
    }
    project.configure(settings | dict(defines))
    project.build()
    project.install(prefix)


def write_starter(recipe: PlannedComponent, name: str, libraries: Path) -> None:
    """Writes bin/NAME for libexec/NAME. `libraries` is in the store, and has the C library too."""
    relative = shlex.quote(os.path.relpath(libraries, recipe.result / "bin"))
    text = _STARTER.format(name=name, libraries=relative, loader=LOADER)
    files.write_atomically(recipe.prefix / "bin" / name, text, executable=True)

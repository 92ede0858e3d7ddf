"""Recipes for the common kinds of component, to use as they are or to extend."""

import importlib.metadata
import json
from functools import cached_property
from pathlib import Path

from triton_riscv_bootstrap import process
from triton_riscv_bootstrap.building import cmake, trees
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps


class Files(Recipe):
    """Unpacks an archive or Debian packages. Options: `only`, `programs`, `verify`."""

    def build(self, steps: Steps) -> None:
        strip = self.pin.archive.strip if self.pin.archive else 0
        for file in self.files:
            steps.unpack(file, self.prefix, strip=strip, only=self.list_option("only"))

    def verify(self, steps: Steps) -> None:
        if command := self.list_option("verify"):
            steps.run(self.prefix / command[0], *command[1:])

    def programs(self) -> dict[str, Path]:
        return {Path(name).name: self.prefix / name for name in self.list_option("programs")}


class Conda(Files):
    """Installs conda packages. Options: `programs`, `verify`."""

    relocatable = False

    def build(self, steps: Steps) -> None:
        steps.install_conda()
        if self.pin.wheels:
            steps.install_wheels()

    def python_paths(self) -> list[Path]:
        return []  # any wheels are for its own Python


class CMakeProject(Files):
    """Builds and installs a CMake project. Options: `defines`, `programs`, `verify`."""

    compiles = True

    def prerequisites(self) -> list[Prerequisite]:
        return cmake.prerequisites(self)

    def inputs(self) -> dict[str, str]:
        compiler = cmake.toolchain_of(self).cc
        if compiler.is_absolute():
            return {}  # it comes from a need, whose key is in ours
        return {"compiler": process.run([compiler, "--version"]).splitlines()[0]}

    def defines(self) -> dict[str, object]:
        pairs = (define.partition("=") for define in self.list_option("defines"))
        return {name: value for name, _, value in pairs}

    def build(self, steps: Steps) -> None:
        project = cmake.CMakeBuild(steps, trees.source_tree(steps))
        project.configure(self.defines())
        project.build()
        project.install(self.prefix)


class Wheels(Recipe):
    """Installs Python packages. Option: `imports`, the modules that verify it."""

    uses_python = True

    def build(self, steps: Steps) -> None:
        steps.install_wheels()

    def verify(self, steps: Steps) -> None:
        if modules := self.list_option("imports"):
            script = "import importlib, sys; [importlib.import_module(m) for m in sys.argv[1:]]"
            steps.python("-c", script, *modules)

    def programs(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(self.prefix.glob("bin/*"))}


class SystemPackage(Wheels):
    """A Python package that the interpreter or the environment has already. Option: `package`."""

    @cached_property
    def distribution(self) -> importlib.metadata.Distribution | None:
        host = self.workspace.host
        script = "import json, sys; print(json.dumps(sys.path))"
        path = json.loads(process.run([host.interpreter, "-I", "-c", script]))
        own = self.workspace.environment / f"lib/python{host.python}/site-packages"
        name = self.option("package", self.name)
        return next(iter(importlib.metadata.distributions(name=name, path=[str(own), *path])), None)

    def prerequisites(self) -> list[Prerequisite]:
        name = self.option("package", self.name)
        what = f"the Python package {name}, for {self.workspace.host.interpreter}"
        is_present = self.workspace.host.is_local and self.distribution is not None
        return [Prerequisite(what, is_present, f"python3-{name}")]

    def inputs(self) -> dict[str, str]:
        assert self.distribution
        self.version = self.distribution.version
        return {"version": self.version, "location": str(self.distribution.locate_file(""))}

    def build(self, steps: Steps) -> None:
        """The result is empty: it only records that this package was verified."""

    def python_paths(self) -> list[Path]:
        return [Path(self.key_inputs["location"])] if "location" in self.key_inputs else []

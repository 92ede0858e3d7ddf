"""Builds a wheel from a setuptools project that drives CMake and Ninja itself."""

from collections.abc import Mapping
from pathlib import Path

from triton_riscv_bootstrap import process
from triton_riscv_bootstrap.building import base_recipes, cmake
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.steps import Steps


class PythonProject(base_recipes.Wheels):
    """Its needs provide pip and the build requirements, so the build fetches nothing."""

    compiles = True

    def prerequisites(self) -> list[Prerequisite]:
        host = self.workspace.host
        script = "import sysconfig; print(sysconfig.get_path('include'))"
        include = process.run([host.interpreter, "-I", "-c", script]) if host.is_local else ""
        has_headers = Path(include.strip(), "Python.h").exists()
        return [
            *cmake.prerequisites(self),
            Prerequisite(f"Python.h of Python {host.python}", has_headers, "python3-dev"),
        ]

    def inputs(self) -> dict[str, str]:
        return {"compiler": process.run(["c++", "--version"]).splitlines()[0]}

    def install_project(self, steps: Steps, source: Path, env: Mapping[str, str]) -> None:
        wheels = steps.scratch / "wheels"
        steps.run(
            *(self.workspace.host.interpreter, "-P", "-m", "pip", "wheel", "--verbose"),
            *("--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"),
            *("--wheel-dir", wheels, source),
            env={
                "PYTHONDONTWRITEBYTECODE": "1",
                "MAX_JOBS": str(cmake.jobs_of(self).compile),
                **steps.python_environment(),
                **cmake.build_environment(self),
                **env,
                **dict(setting.partition("=")[::2] for setting in self.list_option("environment")),
            },
        )
        steps.install_wheels([wheels / "*.whl"] if steps.dry_run else list(wheels.glob("*.whl")))

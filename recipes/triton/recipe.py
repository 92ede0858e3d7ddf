"""Triton, the front end: it turns a Python kernel into TTIR."""

import shlex
from pathlib import Path

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import base_recipes, cmake, patches, trees
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, header
from triton_riscv_bootstrap.building.python_build import PythonProject
from triton_riscv_bootstrap.building.steps import Steps

_CHECK = """
import triton
from triton._C.libtriton import ir
context = ir.context()
ir.load_dialects(context)
print(ir.builder(context).get_int32_ty())
"""


class Triton(base_recipes.Wheels):
    shapes_code = True
    shadows = True  # a CUDA build of torch in the environment brings a Triton of its own
    package_in_source = "python/triton"

    def verify(self, steps: Steps) -> None:
        check = steps.write(steps.scratch / "check.py", _CHECK)
        interpreter = self.workspace.host.interpreter
        steps.expect("i32", interpreter, "-P", check, env=steps.python_environment())


class Prebuilt(Triton):
    def build(self, steps: Steps) -> None:
        steps.install_wheels()
        patches.apply_to_package(steps)


class Portable(Triton):
    """The wheel's Python files, which suit any host, with the backend's own `triton._C`."""

    _WANTED = ("triton/*.py", "triton/include/*.td", "*/METADATA", "*/WHEEL", "*/licenses/*")
    _FOR_GPUS = ("backends/amd", "backends/nvidia", "experimental/gsan", "profiler")
    _REDIRECTION = """\
# The portable front end of triton-riscv. Importing that package here would import Triton in turn.
from importlib.util import find_spec

if not (backend := find_spec("triton_riscv")):
    raise ImportError("this Triton needs the package triton_riscv; use bootstrap's environment")
__path__ = [f"{folder}/frontend" for folder in backend.submodule_search_locations]
"""

    def build(self, steps: Steps) -> None:
        (site,) = self.python_paths()
        for wheel in self.files:
            steps.unpack(wheel, site, only=self._WANTED)
        for folder in self._FOR_GPUS:
            steps.remove(site / "triton" / folder)
        steps.write(site / "triton/_C/__init__.py", self._REDIRECTION)
        steps.write(site / "triton/_C/libtriton.so", "Triton's cache keys need this file.\n")
        patches.apply_to_package(steps)

    def verify(self, steps: Steps) -> None:
        """The backend is not installed yet, so it is taken from where this program is."""
        from triton_riscv_bootstrap import project

        backend = project.ROOT / "backend" if project.IS_CHECKOUT else project.PACKAGE.parent
        check = f"import sys\nsys.path.append({str(backend)!r}){_CHECK}"
        interpreter = self.workspace.host.interpreter
        steps.expect("i32", interpreter, "-P", "-c", check, env=steps.python_environment())


class Source(Triton, PythonProject):
    """With no GPU toolchain and no download of Triton's own. Options: `defines`, `environment`."""

    def prerequisites(self) -> list[Prerequisite]:
        return [*super().prerequisites(), header("zlib.h", "zlib1g-dev")]

    def build(self, steps: Steps) -> None:
        source = trees.source_tree(steps)
        self._check_prebuilt_llvm(source)
        folder = steps.build_folder(source)
        # Else setuptools would write into the tree, which may be the user's.
        places = {"build": f"build_base = {folder}/setuptools", "egg_info": f"egg_base = {folder}"}
        settings = "".join(
            f"[{name}]\n{line.replace('%', '%%')}\n" for name, line in places.items()
        )
        launcher = cmake.launcher_of(self)
        defines = [
            "TRITON_BUILD_UT=OFF",
            "TRITON_BUILD_NVIDIA_GSAN_RUNTIME=OFF",
            "TRITON_BUILD_WITH_CCACHE=OFF",  # else it would take ccache whatever the launcher
            f"CMAKE_C_COMPILER_LAUNCHER={launcher}",
            f"CMAKE_CXX_COMPILER_LAUNCHER={launcher}",
            *self.list_option("defines"),
        ]
        # Triton appends -Werror and is built with clang; only -w outweighs a later flag.
        for name in ("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"):
            given = dict(define.partition("=")[::2] for define in defines).get(name, "")
            defines.append(f"{name}={given} -w")
        env = {
            "LLVM_SYSPATH": self.need("llvm-triton").variables()["LLVM_SYSPATH"],
            **self.need("nlohmann-json").variables(),
            "TRITON_OFFLINE_BUILD": 1,
            "TRITON_BUILD_PROTON": "OFF",
            # Any path stops the download. The library is opened only to compile for an AMD GPU.
            "TRITON_AMD_CODEGEN_PATH": "/dev/null",
            # The default build type adds gigabytes of debug information to the link.
            "TRITON_BUILD_WITH_O1": 1,
            "TRITON_PARALLEL_LINK_JOBS": cmake.jobs_of(self).link,
            "TRITON_APPEND_CMAKE_ARGS": shlex.join(f"-D{define}" for define in defines),
            "TRITON_HOME": folder,
            "TRITON_BUILD_DIR": folder / "cmake",
            "DIST_EXTRA_CONFIG": steps.write(folder / "setup.cfg", settings),
        }
        self.install_project(steps, source, {name: str(value) for name, value in env.items()})

    def _check_prebuilt_llvm(self, source: Path) -> None:
        """Its digest is recorded on first use, but Triton's own source says what it must be."""
        llvm, info = self.need("llvm-triton"), files.read_json(source / "cmake/llvm-info.json")
        if self.own_tree or not info or not info["llvm_hash"].startswith(llvm.version):
            return
        for file in llvm.files if llvm.kind == "prebuilt" else []:
            if file.sha256 not in info["sha256sum"].values():
                raise llvm.failed_check(
                    f"{file.filename} has sha256 {file.sha256}, "
                    "which Triton's cmake/llvm-info.json does not list"
                )

    def variables(self) -> dict[str, str | Path]:
        return {
            "TRITON_DIR": self.own_tree or trees.fetched_tree(self) or "",
            "BUILD_DIR": self.workspace.store.builds / self.name / "cmake",
        }


class System(Triton, base_recipes.SystemPackage):
    pass

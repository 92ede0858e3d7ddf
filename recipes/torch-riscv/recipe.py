"""PyTorch for riscv64: a community wheel, the system's package, or a build from source."""

from pathlib import Path

from triton_riscv_bootstrap.building import base_recipes, cmake, trees
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, library
from triton_riscv_bootstrap.building.python_build import PythonProject
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.errors import BootstrapError, CommandError

# A matrix product goes through BLAS, and so through the Fortran library.
_CHECK = "import torch; row = torch.arange(4.0)[None]; print((row @ row.T).tolist())"
_FORTRAN_FOLDERS = ["/usr/lib64", "/usr/lib/{arch}-linux-gnu", "/usr/lib", "/usr/lib64/lp64d"]
_UNWANTED = (
    *("USE_CUDA", "USE_ROCM", "USE_XPU", "USE_MKLDNN", "USE_NNPACK", "USE_QNNPACK"),
    *("USE_PYTORCH_QNNPACK", "USE_XNNPACK", "USE_FBGEMM", "USE_KINETO", "USE_DISTRIBUTED"),
    "BUILD_TEST",
)


class Torch(base_recipes.Wheels):
    """Option: `libgfortran`, the library to load first if another one breaks the import."""

    def cure_fortran(self, steps: Steps) -> None:
        """Another package's older libgfortran can come first; the system's must, then."""
        try:
            steps.python("-c", _CHECK)
            if steps.dry_run:
                steps.announce("if that fails in libgfortran, put the system's first (LD_PRELOAD)")
        except CommandError as error:
            if "gfortran" not in error.cause.lower():
                raise
            arch = self.workspace.host.arch
            usual = [f"{folder.format(arch=arch)}/libgfortran.so.5" for folder in _FORTRAN_FOLDERS]
            candidates = map(Path, self.list_option("libgfortran") or usual)
            cure = next(filter(Path.exists, candidates), None)
            if cure is None:
                raise BootstrapError(
                    f"torch needs the system's libgfortran.so.5, and there is none: {error.cause}",
                    "Install it (Debian: libgfortran5), or name it in the option `libgfortran`.",
                ) from error
            steps.reporter.notice(f"torch works only with {cure} first; Python will load it")
            steps.link(self.prefix / "preload/libgfortran.so.5", cure)

    def preloads(self) -> list[Path]:
        return [link.readlink() for link in self.prefix.glob("preload/*")]

    def variables(self) -> dict[str, str | Path]:
        return {"LD_PRELOAD": str(self.preloads()[0])} if self.preloads() else {}

    def verify(self, steps: Steps) -> None:
        interpreter = self.workspace.host.interpreter
        steps.expect("[[14.0]]", interpreter, "-P", "-c", _CHECK, env=steps.python_environment())


class Prebuilt(Torch):
    def build(self, steps: Steps) -> None:
        steps.install_wheels()
        self.cure_fortran(steps)


class Source(Torch, PythonProject):
    def prerequisites(self) -> list[Prerequisite]:
        return [*super().prerequisites(), library("libopenblas.so", "libopenblas-dev")]

    def build(self, steps: Steps) -> None:
        # PyTorch builds in `build/` of its tree, which stays, so an interrupted build resumes.
        launcher = cmake.launcher_of(self)
        env = dict.fromkeys(_UNWANTED, "0") | {
            "BLAS": "OpenBLAS",
            "PYTORCH_BUILD_VERSION": self.version,
            "PYTORCH_BUILD_NUMBER": "1",
            "USE_CCACHE": "0",  # else it would take ccache whatever the launcher
            "CMAKE_C_COMPILER_LAUNCHER": launcher,
            "CMAKE_CXX_COMPILER_LAUNCHER": launcher,
            "CMAKE_JOB_POOLS": f"link={cmake.jobs_of(self).link}",
            "CMAKE_JOB_POOL_LINK": "link",
        }
        self.install_project(steps, trees.source_tree(steps), env)
        self.cure_fortran(steps)


class System(Torch, base_recipes.SystemPackage):
    def build(self, steps: Steps) -> None:
        self.cure_fortran(steps)

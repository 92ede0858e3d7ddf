"""Our MLIR passes and their two programs, built against the chosen LLVM."""

from pathlib import Path
from typing import Any

from triton_riscv_bootstrap.building import base_recipes, cmake, compile_database, cross, trees
from triton_riscv_bootstrap.building.steps import Steps

_KERNEL = """\
tt.func public @fill(%pointer: !tt.ptr<i32>, %value: i32) {
  tt.store %pointer, %value : !tt.ptr<i32>
  tt.return
}
"""


class Source(base_recipes.CMakeProject):
    shapes_code = True

    def defines(self) -> dict[str, object]:
        llvm = cmake.toolchain_of(self).prefix
        return {
            "CMAKE_PREFIX_PATH": llvm,
            "CMAKE_INSTALL_RPATH": cmake.relative_rpath(self, llvm / "lib"),
            "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
            **compile_database.DEFINES,
            **super().defines(),
        }

    def build(self, steps: Steps) -> None:
        project = cmake.CMakeBuild(steps, trees.source_tree(steps))
        project.configure(self.defines())
        project.build()
        project.install(self.prefix)
        compile_database.save(project)

    def compile_commands(self) -> list[dict[str, Any]]:
        return compile_database.load(self)

    def verify(self, steps: Steps) -> None:
        kernel = steps.write(steps.scratch / "fill.ttir", _KERNEL)
        opt = self.prefix / "bin/triton-riscv-opt"
        steps.expect("func.func @fill", opt, "--triton-to-linalg-experimental", kernel)

    def programs(self) -> dict[str, Path]:
        names = ("triton-riscv-opt", "triton-riscv-compile")
        return {name: self.prefix / "bin" / name for name in names}

    def tools(self) -> dict[str, Any]:
        return {name.removeprefix("triton-riscv-"): path for name, path in self.programs().items()}

    def variables(self) -> dict[str, str | Path]:
        return {"TRITON_SHARED_OPT_PATH": self.prefix / "bin/triton-riscv-opt"}


class Portable(cross.CrossBuilt, Source):
    def cross_build(self, steps: Steps) -> None:
        defines = {"CMAKE_INSTALL_BINDIR": "libexec", "CMAKE_SKIP_RPATH": "ON"}
        cross.build_project(steps, self.prefix, defines)
        for name in self.programs():
            cross.write_starter(self, name, self.need("llvm-portable").result / "lib")

    def compile_commands(self) -> list[dict[str, Any]]:
        return []

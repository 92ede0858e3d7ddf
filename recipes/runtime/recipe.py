"""The C runtime, built for this host and for riscv64."""

from pathlib import Path
from typing import Any

from triton_riscv_bootstrap.building import base_recipes, cmake, trees
from triton_riscv_bootstrap.building.cross import CrossBuilt, build_project
from triton_riscv_bootstrap.building.steps import Steps


class Source(base_recipes.CMakeProject):
    shapes_code = True

    def prefixes(self) -> dict[str, Path]:
        is_native = self.workspace.host.arch == "riscv64"
        riscv64 = self.prefix / "riscv64"
        return {"host": riscv64 if is_native else self.prefix / "host", "riscv64": riscv64}

    def build(self, steps: Steps) -> None:
        source = trees.source_tree(steps)
        llvm = cmake.toolchain_of(self).prefix / "bin"
        defines = {"CMAKE_AR": llvm / "llvm-ar", "CMAKE_RANLIB": llvm / "llvm-ranlib"}
        if self.workspace.host.arch != "riscv64":
            host = cmake.CMakeBuild(steps, source, "host")
            host.configure(defines | self.defines())
            host.build()
            host.install(self.prefixes()["host"])
        cross = cmake.CMakeBuild(steps, source, "riscv64")
        cross.configure(
            {
                "CMAKE_SYSTEM_NAME": "Linux",
                "CMAKE_SYSTEM_PROCESSOR": "riscv64",
                "CMAKE_C_COMPILER": llvm / "clang",
                **{f"CMAKE_{kind}_LINKER_FLAGS": "-fuse-ld=lld" for kind in cmake.LINK_KINDS},
                **defines,
                **self.defines(),
            },
            flags=cmake.riscv64_flags(self.need("sysroot")),
        )
        cross.build()
        cross.install(self.prefixes()["riscv64"])

    def verify(self, steps: Steps) -> None:
        library = self.prefixes()["host"] / "lib/libtriton_riscv_runtime.so"
        steps.python("-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library)

    def tools(self) -> dict[str, Any]:
        return {"runtime": self.prefixes()}


class Portable(CrossBuilt, Source):
    def cross_build(self, steps: Steps) -> None:
        build_project(steps, self.prefixes()["riscv64"], {})

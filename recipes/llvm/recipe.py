"""LLVM, MLIR, clang and lld: what the passes are built against, and what links kernels."""

from pathlib import Path
from typing import Any

from triton_riscv_bootstrap.recipe import Recipe, Toolchain
from triton_riscv_bootstrap.steps import Steps


class Llvm(Recipe):
    shapes_code = True

    def toolchain(self) -> Toolchain:
        raise NotImplementedError

    def verify(self, steps: Steps) -> None:
        tools = self.toolchain()
        module = "func.func @f() -> i32 {\n  %c = arith.constant 7 : i32\n  return %c : i32\n}\n"
        path = steps.write(steps.scratch / "seven.mlir", module)
        steps.expect("llvm.return", tools.prefix / "bin/mlir-opt", "--convert-to-llvm", path)
        program = '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n'
        path = steps.write(steps.scratch / "answer.c", program)
        steps.run(*self.host_cc(), path, "-o", steps.scratch / "answer")
        steps.expect("42", steps.scratch / "answer")

    def host_cc(self) -> list[str]:
        tools = self.toolchain()
        return [str(tools.cc), *tools.flags, *tools.link_flags]

    def tools(self) -> dict[str, Any]:
        return {"llvm_bin": self.toolchain().prefix / "bin", "host_cc": self.host_cc()}

    def variables(self) -> dict[str, str | Path]:
        prefix = self.toolchain().prefix
        return {"LLVM_SYSPATH": prefix, "LLVM_BINARY_DIR": prefix / "bin"}


class Prebuilt(Llvm):
    """conda-forge's build, with CMake, Ninja and a C library, so no system compiler is needed."""

    relocatable = False

    def build(self, steps: Steps) -> None:
        steps.install_conda()

    def toolchain(self) -> Toolchain:
        programs = self.prefix / "bin"
        sysroot = self.prefix / f"{self.workspace.host.arch}-conda-linux-gnu/sysroot"
        return Toolchain(
            self.prefix,
            cc=programs / "clang",
            cxx=programs / "clang++",
            cmake=programs / "cmake",
            ninja=programs / "ninja",
            ccache=programs / "ccache",
            # conda's default configuration would write this store's path into every program.
            flags=["--no-default-config", f"--sysroot={sysroot}"],
            link_flags=["-fuse-ld=lld", f"-L{self.prefix / 'lib'}"],
        )

"""LLVM, MLIR, clang and lld: what the passes are built against, and what links kernels."""

import re
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.component import Toolchain
from triton_riscv_bootstrap.building.llvm_build import LlvmProject
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, program
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps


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


class Source(LlvmProject, Llvm):
    """With the option `for: triton` it is the LLVM that Triton links, and serves nothing else."""

    def defines(self) -> dict[str, object]:
        shared = ("LLVM_BUILD_LLVM_DYLIB", "LLVM_LINK_LLVM_DYLIB", "MLIR_LINK_MLIR_DYLIB")
        # Our tools link libMLIR.so; Triton puts its LLVM inside libtriton.so.
        linking = dict.fromkeys(shared, "OFF" if self._is_tritons else "ON")
        # We only compile with clang, and its analyser is some hundreds of large files.
        return linking | {"CLANG_ENABLE_STATIC_ANALYZER": "OFF"} | super().defines()

    @property
    def _is_tritons(self) -> bool:
        return self.option("for", "") == "triton"

    def toolchain(self) -> Toolchain:
        programs = self.prefix / "bin"
        if self._is_tritons:
            return Toolchain(self.prefix, Path("cc"), Path("c++"))
        return Toolchain(
            self.prefix, programs / "clang", programs / "clang++", link_flags=["-fuse-ld=lld"]
        )

    def verify(self, steps: Steps) -> None:
        built = self.list_option("build-only") or (["mlir-tblgen"] if self._is_tritons else [])
        for name in built:
            steps.expect("LLVM version", self.prefix / "bin" / name, "--version")
        if not built:
            Llvm.verify(self, steps)

    def tools(self) -> dict[str, Any]:
        return {} if self._is_tritons else Llvm.tools(self)


class System(Llvm):
    """LLVM_SYSPATH, or a distribution's. Options: `for`, and the major `versions` that serve."""

    @property
    def _is_tritons(self) -> bool:
        return self.option("for", "") == "triton"

    @cached_property
    def _root(self) -> Path:
        if self.own_tree:
            return self.own_tree
        versions = self.list_option("versions")
        usual = [Path(f"/usr/{at}{v}") for v in versions for at in ("lib/llvm-", "lib64/llvm")]
        on_path = filter(None, map(shutil.which, ("mlir-tblgen", "llvm-config")))
        found = [*(Path(path).resolve().parents[1] for path in on_path), *usual]
        fitting = (root for root in found if self._version(root).split(".")[0] in versions)
        return next(fitting, usual[0]) if self.workspace.host.is_local else usual[0]

    def _version(self, root: Path) -> str:
        for config in root.glob("lib*/cmake/llvm/LLVMConfig.cmake"):
            if found := re.search(rb'LLVM_PACKAGE_VERSION "?([\w.]+)', config.read_bytes()):
                return found[1].decode()
        return ""

    def prerequisites(self) -> list[Prerequisite]:
        root, versions = self._root, self.list_option("versions")
        version = self._version(root)
        major = version.split(".")[0] if version and not self.own_tree else versions[0]
        files_needed = {
            "lib*/cmake/llvm/LLVMConfig.cmake": f"llvm-{major}-dev",
            "lib*/cmake/mlir/MLIRConfig.cmake": f"libmlir-{major}-dev",
            "bin/mlir-tblgen": f"mlir-{major}-tools",
        }
        if self._is_tritons:  # its AMD backend links LLD
            files_needed["lib*/cmake/lld/LLDConfig.cmake"] = f"liblld-{major}-dev"
        else:
            files_needed["lib*/libMLIR.so*"] = f"libmlir-{major}-dev"
        needed = [
            Prerequisite(f"{root}/{pattern}", any(root.glob(pattern)), package)
            for pattern, package in files_needed.items()
        ]
        if self._is_tritons:
            return [*needed, program(root / "bin/FileCheck", f"llvm-{major}-tools")]
        if self.workspace.host.is_local and version.split(".")[0] not in versions:
            other = "source" if self.workspace.host.arch == "riscv64" else "prebuilt"
            what = f"LLVM {' or '.join(versions)} in {root}, which has {version or 'none'}"
            needed.append(Prerequisite(f"{what} (or --source {self.name}={other})", False, ""))
        return [
            *needed,
            program(root / "bin/clang", f"clang-{major}"),
            program(root / "bin/ld.lld", f"lld-{major}"),
        ]

    def inputs(self) -> dict[str, str]:
        self.version = self._version(self._root)
        stamp = files.file_stamp(self._root / "bin/mlir-tblgen")
        return {"version": self.version, "location": str(self._root), "installation": stamp}

    def toolchain(self) -> Toolchain:
        programs = self._root / "bin"
        return Toolchain(
            self._root, programs / "clang", programs / "clang++", link_flags=["-fuse-ld=lld"]
        )

    def verify(self, steps: Steps) -> None:
        if self._is_tritons:
            steps.expect("LLVM version", self._root / "bin/mlir-tblgen", "--version")
            found, wanted = self._version(self._root), self.list_option("versions")
            if found and found.split(".")[0] not in wanted:
                steps.reporter.notice(
                    f"{self._root} has LLVM {found}, but the pinned Triton needs {wanted[0]}; "
                    f"if its build fails, give --source {self.name}=source"
                )
        else:
            super().verify(steps)

    def tools(self) -> dict[str, Any]:
        return {} if self._is_tritons else super().tools()

"""Buddy's `buddy-opt`, for the experimental TRITON_RISCV_LOWERING=buddy."""

import os
import shutil
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import base_recipes, cmake, trees
from triton_riscv_bootstrap.building.llvm_build import LlvmProject
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, header, program
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

_DOUBLE = """\
#each = affine_map<(i) -> (i)>
func.func @double(%in: memref<64xf32>, %out: memref<64xf32>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%in : memref<64xf32>) outs(%out : memref<64xf32>) {
  ^bb0(%x: f32, %_: f32):
    %sum = arith.addf %x, %x : f32
    linalg.yield %sum : f32
  }
  return
}
"""


class Buddy(Recipe):
    shapes_code = True
    caveat = "the buddy lowering is experimental, as it has not met the real buddy-opt"

    @property
    def opt(self) -> Path:
        return self.prefix / "bin/buddy-opt"

    def verify(self, steps: Steps) -> None:
        module = steps.write(steps.scratch / "double.mlir", _DOUBLE)
        passes = ("--lower-linalg-to-vir", "--lower-vir-to-vector=vector-width=16")
        steps.expect("@double", self.opt, module, *passes)

    def tools(self) -> dict[str, Any]:
        return {"buddy_opt": self.opt}

    def programs(self) -> dict[str, Path]:
        return {"buddy-opt": self.opt}

    def variables(self) -> dict[str, str | Path]:
        tree = (self.own_tree or trees.fetched_tree(self)) if self.kind == "source" else None
        return {"BUDDY_MLIR_BINARY_DIR": self.opt.parent, **({"BUDDY_DIR": tree} if tree else {})}


class Prebuilt(Buddy, base_recipes.Files):
    """One of Buddy's releases, which needs no LLVM beside it."""


class Source(Buddy, LlvmProject):
    """Builds the LLVM of Buddy's submodule, then Buddy against that build folder."""

    def _users(self, relative: str) -> Path | None:
        """What the user has built in their own tree already; that took hours."""
        path = self.own_tree / relative if self.own_tree else None
        return path if path and path.exists() else None

    def prerequisites(self) -> list[Prerequisite]:
        if self._users("build/bin/buddy-opt"):
            return []
        needed = [
            *super().prerequisites(),
            program("flatc", "flatbuffers-compiler"),
            header("flatbuffers/flatbuffers.h", "libflatbuffers-dev"),
            header("numa.h", "libnuma-dev"),
        ]
        if self.own_tree:
            what = f"the llvm submodule of {self.own_tree} (git submodule update --init llvm)"
            needed.append(Prerequisite(what, bool(self._users("llvm/llvm/CMakeLists.txt")), "git"))
        return needed

    def inputs(self) -> dict[str, str]:
        built = self._users("build/bin/buddy-opt")
        return {"buddy-opt": files.file_stamp(built)} if built else super().inputs()

    def build(self, steps: Steps) -> None:
        if built := self._users("build/bin/buddy-opt"):
            steps.link(self.opt, built)
            return
        source = trees.source_tree(steps)
        packages = self._users("llvm/build/lib/cmake") or self._build_llvm(steps, source)
        buddy = cmake.CMakeBuild(steps, source)
        buddy.configure(
            {
                "MLIR_DIR": packages / "mlir",
                "LLVM_DIR": packages / "llvm",
                "LLVM_ENABLE_ASSERTIONS": "ON",
                "LLVM_PARALLEL_LINK_JOBS": cmake.jobs_of(self).link,
                "BUDDY_MLIR_ENABLE_PYTHON_PACKAGES": "OFF",
                **base_recipes.CMakeProject.defines(self),
            }
        )
        buddy.build("buddy-opt", *self.list_option("also-build"))
        steps.copy(buddy.folder / "bin/buddy-opt", self.opt)

    def _build_llvm(self, steps: Steps, source: Path) -> Path:
        defines = {
            "LLVM_ENABLE_RUNTIMES": "openmp",
            "LLVM_ENABLE_ASSERTIONS": "ON",
            # buddy-opt links two of MLIR's test libraries, which are never installed.
            "LLVM_INCLUDE_TESTS": "ON",
        }
        llvm = self.configure_llvm(steps, source / "llvm", defines, "llvm")
        llvm.build()
        return llvm.folder / "lib/cmake"


class System(Buddy):
    @property
    def opt(self) -> Path:
        found = shutil.which("buddy-opt", path=self.own_tree or os.environ.get("PATH"))
        return Path(found).resolve() if found else (self.own_tree or Path()) / "buddy-opt"

    def prerequisites(self) -> list[Prerequisite]:
        return [program(self.opt, "")]

    def inputs(self) -> dict[str, str]:
        return {"location": str(self.opt), "buddy-opt": files.file_stamp(self.opt)}

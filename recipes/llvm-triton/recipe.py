"""Triton's own build of the LLVM that it links. recipes/llvm has it in the other two ways."""

from pathlib import Path

from triton_riscv_bootstrap.building import base_recipes
from triton_riscv_bootstrap.building.steps import Steps


class Prebuilt(base_recipes.Files):
    def verify(self, steps: Steps) -> None:
        for name in ("mlir-tblgen", "FileCheck"):  # Triton's build runs one and copies the other
            steps.expect("LLVM version", self.prefix / "bin" / name, "--version")

    def variables(self) -> dict[str, str | Path]:
        return {"LLVM_SYSPATH": self.prefix, "LLVM_BINARY_DIR": self.prefix / "bin"}

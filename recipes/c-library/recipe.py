"""A C library as source, which an export compiles for its own target."""

from typing import Any

from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps


class Prebuilt(Recipe):
    """Option: `only`, the files to keep, its licence among them."""

    def build(self, steps: Steps) -> None:
        for file in self.files:
            steps.unpack(file, self.prefix, strip=1, only=self.list_option("only"))

    def verify(self, steps: Steps) -> None:
        for pattern in self.list_option("only"):
            if not steps.dry_run and not any(self.prefix.glob(pattern)):
                raise self.failed_check(f"it lacks {pattern}")

    def tools(self) -> dict[str, Any]:
        return {self.name: self.prefix}

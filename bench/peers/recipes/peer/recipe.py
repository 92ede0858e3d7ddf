"""Debian's files, unpacked, with their folder named in the tools file for the benchmark to find."""

from typing import Any

from triton_riscv_bootstrap.building import base_recipes
from triton_riscv_bootstrap.building.steps import Steps


class Prebuilt(base_recipes.Files):
    """Options: `only`; `strip`, the leading folders to drop; `has`, a file that verifies it."""

    def build(self, steps: Steps) -> None:
        strip, only = int(self.option("strip", "0")), self.list_option("only")
        for file in self.files:
            steps.unpack(file, self.prefix, strip=strip, only=only)
        if self.pin.debian_root:  # the C library's linker script names these
            for name in ("lib", "lib64"):
                if steps.dry_run or (self.prefix / "usr" / name).exists():
                    steps.link(self.prefix / name, self.prefix / "usr" / name)

    def verify(self, steps: Steps) -> None:
        if not steps.dry_run and not (self.prefix / self.option("has")).exists():
            raise self.failed_check(f"it lacks {self.option('has')}")

    def tools(self) -> dict[str, Any]:
        return {self.name: self.prefix}

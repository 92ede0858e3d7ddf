"""nlohmann/json's headers, which Triton's build would otherwise download."""

from pathlib import Path

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

_HEADER = "include/nlohmann/json.hpp"


class Json(Recipe):
    @property
    def root(self) -> Path:
        return self.prefix

    def verify(self, steps: Steps) -> None:
        if not steps.dry_run and not (self.root / _HEADER).is_file():
            raise self.failed_check(f"there is no {_HEADER} in it")

    def variables(self) -> dict[str, str | Path]:
        return {"JSON_SYSPATH": self.root}


class Prebuilt(Json):
    def build(self, steps: Steps) -> None:
        for file in self.files:
            steps.unpack(file, self.prefix, strip=1, only=["include/*"])


class System(Json):
    @property
    def root(self) -> Path:
        return self.own_tree or Path("/usr")

    def prerequisites(self) -> list[Prerequisite]:
        path = self.root / _HEADER
        return [Prerequisite(str(path), path.is_file(), "nlohmann-json3-dev")]

    def inputs(self) -> dict[str, str]:
        return {"location": str(self.root), "header": files.file_digest(self.root / _HEADER)}

"""The bootstrapper's packages on riscv64, where PyYAML has no wheel. Its Python files suffice."""

from triton_riscv_bootstrap.building import base_recipes
from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.steps import Steps


class Prebuilt(base_recipes.Wheels):
    def build(self, steps: Steps) -> None:
        sources = [f for f in self.files if f.name == "pyyaml" and f.filename.endswith(".tar.gz")]
        steps.install_wheels([steps.downloaded(f) for f in self.files if f not in sources])
        for file in sources:
            site = self.prefix / SITE
            steps.unpack(file, steps.scratch, strip=1, only=["lib/yaml/*", "PKG-INFO"])
            steps.copy(steps.scratch / "lib/yaml", site / "yaml")
            steps.copy(
                steps.scratch / "PKG-INFO", site / f"pyyaml-{file.version}.dist-info/METADATA"
            )

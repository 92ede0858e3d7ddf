"""FlagGems, torch's operators as Triton kernels, with a series that gives it this backend."""

from pathlib import Path

from triton_riscv_bootstrap.building import base_recipes, patches
from triton_riscv_bootstrap.building.steps import Steps

# It looks for Triton's driver when it is imported, so only a whole environment can import it.
_CHECK = "import flag_gems; print('vendor', flag_gems.vendor_name)"


class Prebuilt(base_recipes.Wheels):
    package_in_source = "src/flag_gems"

    def build(self, steps: Steps) -> None:
        steps.install_wheels()
        patches.apply_to_package(steps)

    def check_environment(self, steps: Steps, environment: Path) -> None:
        env = {"TRITON_DEFAULT_BACKEND": "cpu", "FLAGGEMS_CACHE_DIR": str(steps.scratch)}
        steps.expect("vendor riscv", environment / "bin/python", "-P", "-c", _CHECK, env=env)

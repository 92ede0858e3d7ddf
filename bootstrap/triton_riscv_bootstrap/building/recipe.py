"""What a recipe is. docs/recipes.md walks through writing one."""

from pathlib import Path

from triton_riscv_bootstrap.building.component import PlannedComponent
from triton_riscv_bootstrap.building.steps import Steps


class Recipe(PlannedComponent):
    """How one component is had and verified.

    `recipes/NAME/recipe.py` defines subclasses named Prebuilt, Source and System. `build` acts
    only through its `steps`, so that --dry-run can print it for any host instead of running it.
    """

    def build(self, steps: Steps) -> None:
        """Fills `self.prefix`."""

    def verify(self, steps: Steps) -> None:
        """Uses the result. It runs before the result becomes visible, and again in `verify`."""

    def check_environment(self, steps: Steps, environment: Path) -> None:
        """Uses a complete Python environment, before it replaces the user's."""

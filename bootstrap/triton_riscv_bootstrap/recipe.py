"""Where recipes of release 0.1 import `building.recipe` from."""

from triton_riscv_bootstrap.building.component import *  # noqa: F403
from triton_riscv_bootstrap.building.prerequisites import *  # noqa: F403
from triton_riscv_bootstrap.building.recipe import *  # noqa: F403

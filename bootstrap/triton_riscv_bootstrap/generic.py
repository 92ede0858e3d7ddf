"""Where recipes of release 0.1 import `building.base_recipes` from."""

from triton_riscv_bootstrap.building.base_recipes import *  # noqa: F403

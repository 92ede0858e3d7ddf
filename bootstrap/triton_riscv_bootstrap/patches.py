"""Where recipes of release 0.1 import `building.patches` from."""

from triton_riscv_bootstrap.building.patches import *  # noqa: F403

"""Where recipes of release 0.1 import `building.steps` from."""

from triton_riscv_bootstrap.building.steps import *  # noqa: F403

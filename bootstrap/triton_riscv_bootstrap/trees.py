"""Where recipes of release 0.1 import `building.trees` from."""

from triton_riscv_bootstrap.building.trees import *  # noqa: F403

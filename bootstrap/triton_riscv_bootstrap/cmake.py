"""Where recipes of release 0.1 import `building.cmake` from."""

from triton_riscv_bootstrap.building.cmake import *  # noqa: F403

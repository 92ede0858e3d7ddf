"""Where recipes of release 0.1 import `building.python_build` from."""

from triton_riscv_bootstrap.building.python_build import *  # noqa: F403

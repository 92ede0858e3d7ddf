"""Where recipes of release 0.1 import `building.llvm_build` from."""

from triton_riscv_bootstrap.building.llvm_build import *  # noqa: F403

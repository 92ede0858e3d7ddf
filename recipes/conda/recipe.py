"""Any set of conda-forge packages."""

from triton_riscv_bootstrap import generic

Prebuilt = generic.Conda

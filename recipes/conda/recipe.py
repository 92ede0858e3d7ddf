"""Any set of conda-forge packages."""

from triton_riscv_bootstrap.building import base_recipes

Prebuilt = base_recipes.Conda

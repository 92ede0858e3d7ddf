"""Any set of Python packages."""

from triton_riscv_bootstrap.building import base_recipes

Prebuilt = base_recipes.Wheels
System = base_recipes.SystemPackage

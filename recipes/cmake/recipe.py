"""Any CMake project that installs itself."""

from triton_riscv_bootstrap.building import base_recipes

Source = base_recipes.CMakeProject

"""Any archive or Debian packages that only need unpacking."""

from triton_riscv_bootstrap.building import base_recipes

Prebuilt = base_recipes.Files

"""Any archive or Debian packages that only need unpacking."""

from triton_riscv_bootstrap import generic

Prebuilt = generic.Files

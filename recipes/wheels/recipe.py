"""Any set of Python packages."""

from triton_riscv_bootstrap import generic

Prebuilt = generic.Wheels
System = generic.SystemPackage

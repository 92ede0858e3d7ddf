"""Any CMake project that installs itself."""

from triton_riscv_bootstrap import generic

Source = generic.CMakeProject

"""Continuous integration: the matrix, and the emulated riscv64 host."""

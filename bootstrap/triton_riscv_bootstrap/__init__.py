"""Fetches, builds and verifies the toolchain that `triton_riscv` compiles with."""

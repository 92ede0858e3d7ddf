"""Kernels that run in a guest: a process of its own, under the emulator or on a board."""

"""Kernels for boards without Python: standalone executables and C libraries."""

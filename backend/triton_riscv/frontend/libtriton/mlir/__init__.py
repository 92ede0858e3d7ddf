"""A kernel's IR as Python objects, and as MLIR text."""

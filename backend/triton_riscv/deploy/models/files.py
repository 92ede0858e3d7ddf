"""What the commands know of an export before they import torch or NumPy."""

WEIGHTS = "weights.bin"
PROGRAMS = ("run", "generate")
FORMATS = ("f32", "f16", "int8", "int4")
"""For the weights of products."""

"""Triton's code generator imports Gluon, whose layouts describe a GPU."""

from .gpu_only import refusing


def __getattr__(name: str) -> type:
    if name.startswith("__"):
        raise AttributeError(name)
    return refusing(f"Gluon's {name}")

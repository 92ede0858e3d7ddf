"""Triton's `cpu` backend: kernels as RISC-V vector code, or as code for the host."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from .arrays import Array, from_numpy
from .errors import (
    CompileError,
    DeviceAssertionError,
    KernelCrashError,
    LaunchError,
    SettingError,
    TritonRiscvError,
)
from .kernel import Kernel, compile_ttir

__all__ = [
    "Array",
    "CompileError",
    "DeviceAssertionError",
    "Kernel",
    "KernelCrashError",
    "LaunchError",
    "SettingError",
    "TritonRiscvError",
    "compile_ttir",
    "from_numpy",
]

# Triton looks into `compiler` and `driver` while it is being imported, so it must not be they that
# import it first: it would find them half made. Without Triton, `compile_ttir` still works.
with suppress(ModuleNotFoundError):
    import_module("triton.backends").__path__.append(str(Path(__file__).parent / "aliases"))

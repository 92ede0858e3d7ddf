"""Triton's `cpu` backend: kernels as RISC-V vector code, or as code for the host."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .compat.adapt import adapt_triton as _adapt_triton
from .deploy.elf_tools import dump_assembly, run_qemu
from .deploy.toolchain import RiscvToolchain
from .errors import (
    CompileError,
    DeviceAssertionError,
    InputError,
    KernelCrashError,
    LaunchError,
    SettingError,
    TritonRiscvError,
)
from .launch.arrays import Array, from_numpy
from .launch.kernel import Kernel, compile_ttir

if TYPE_CHECKING:
    from .deploy.elf import compile_and_run_kernel, compile_kernel_to_elf, standalone_kernel_cli
    from .export.tasks.module import export_model

__all__ = [
    "Array",
    "CompileError",
    "DeviceAssertionError",
    "InputError",
    "Kernel",
    "KernelCrashError",
    "LaunchError",
    "RiscvToolchain",
    "SettingError",
    "TritonRiscvError",
    "compile_and_run_kernel",
    "compile_kernel_to_elf",
    "compile_ttir",
    "dump_assembly",
    "export_model",
    "from_numpy",
    "run_qemu",
    "standalone_kernel_cli",
]


def __getattr__(name: str) -> Any:
    """The functions that build executables need NumPy and all of Triton, so they come late."""
    if name in __all__:
        module = ".export.tasks.module" if name == "export_model" else ".deploy.elf"
        return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# Triton looks into `compiler` and `driver` while it is being imported, so it must not be they that
# import it first: it would find them half made. Without Triton, `compile_ttir` still works.
with suppress(ModuleNotFoundError):
    import_module("triton.backends").__path__.append(str(Path(__file__).parent / "aliases"))
    _adapt_triton()

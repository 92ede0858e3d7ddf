"""Executables by way of Triton's `ASTSource`, as scripts for RuyiAI's triton-riscv make them."""

from pathlib import Path
from typing import Any

from triton.compiler import ASTSource

from ..errors import InputError
from ..system.programs import StrPath
from .elf import KernelRun, Named, compile_and_run_kernel, compile_kernel_to_elf
from .job import Job
from .toolchain import RiscvToolchain


def make_standalone_source(
    kernel: Any,
    arguments: Named,
    *,
    constexprs: Named | None = None,
    signature: Named | None = None,
) -> Any:
    """The `ASTSource` of `kernel`, with the types that an executable would give `arguments`."""
    return Job(kernel, arguments, (1,), constexprs, signature, None, 0, 0).signature.source()


def _unpacked(source: Any) -> dict[str, Any]:
    if not isinstance(source, ASTSource):
        raise InputError(
            f"the source is a {type(source).__name__}, but must be a triton.compiler.ASTSource; "
            "for a kernel, use compile_kernel_to_elf"
        )
    constants = {source.fn.arg_names[path[0]]: value for path, value in source.constants.items()}
    return {"kernel": source.fn, "constexprs": constants, "signature": source.signature}


def compile_to_elf(
    source: Any,
    arguments: Named,
    grid: Any,
    output: StrPath,
    *,
    expected: Named | None = None,
    atol: float = 1e-5,
    toolchain: RiscvToolchain | None = None,
) -> Path:
    """`compile_kernel_to_elf`, with the kernel, its types and its constants from `source`."""
    launch = {"arguments": arguments, "grid": grid, "output": output, **_unpacked(source)}
    return compile_kernel_to_elf(**launch, expected=expected, atol=atol, toolchain=toolchain)


def compile_and_run(
    source: Any,
    arguments: Named,
    grid: Any,
    output: StrPath,
    *,
    expected: Named | None = None,
    atol: float = 1e-5,
    toolchain: RiscvToolchain | None = None,
) -> KernelRun:
    """`compile_and_run_kernel`, likewise."""
    launch = {"arguments": arguments, "grid": grid, "output": output, **_unpacked(source)}
    return compile_and_run_kernel(**launch, expected=expected, atol=atol, toolchain=toolchain)

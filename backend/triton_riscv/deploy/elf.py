"""A kernel and its data as one static executable that checks its own outputs."""

import argparse
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from triton.errors import TritonError

from ..compat.hooks import refuse_pre_run_hooks
from ..errors import InputError, TritonRiscvError
from ..settings import current_settings
from ..system.programs import StrPath, scratch_folder
from .data import like
from .elf_tools import dump_assembly, run_qemu
from .job import Job
from .outputs import replacing
from .program import write_program
from .toolchain import RiscvToolchain, run_tool, runtime_inputs

Named = Mapping[str, Any]

_MAX_REPEAT = 10_000_000  # as in standalone/main.c


class KernelRun(subprocess.CompletedProcess[str]):
    outputs: dict[str, Any]
    """Each buffer after the launch: a tensor for a tensor, and otherwise a NumPy array."""


def _build(job: Job, output: Path, toolchain: RiscvToolchain, repeat: int = 0) -> Path:
    refuse_pre_run_hooks(job.signature.function, "an executable")
    cpu, cc = toolchain.cpu(), toolchain.c_compiler()
    with replacing(output) as executable, scratch_folder() as folder:
        checks = current_settings().check_bounds
        kernel = job.signature.compile(cpu, "triton_riscv_kernel_programs", check_bounds=checks)
        (folder / "kernel.o").write_bytes(kernel.object_code)
        source = write_program(job, kernel, str(cpu), repeat, folder)
        inputs = [Path(source.name), Path("kernel.o")]
        inputs += runtime_inputs(toolchain, folder, with_main=True)
        run_tool(*cc, "-static", *inputs, "-lm", "-o", executable, folder=folder)
    return output


def compile_kernel_to_elf(
    kernel: Any,
    arguments: Named,
    grid: Any,
    output: StrPath,
    *,
    constexprs: Named | None = None,
    signature: Named | None = None,
    expected: Named | None = None,
    atol: float = 1e-5,
    rtol: float = 0.0,
    toolchain: RiscvToolchain | None = None,
) -> Path:
    """Builds an executable that launches `kernel` on `arguments`, and compares with `expected`.

    Both map parameter names to lists, arrays, tensors or numbers. A float passes if it is within
    `atol + rtol * abs(expected)`.
    """
    toolchain = toolchain or RiscvToolchain.from_env()
    job = Job(kernel, arguments, grid, constexprs, signature, expected, atol, rtol, toolchain)
    return _build(job, Path(output), toolchain)


def compile_and_run_kernel(
    kernel: Any,
    arguments: Named,
    grid: Any,
    output: StrPath,
    *,
    constexprs: Named | None = None,
    signature: Named | None = None,
    expected: Named | None = None,
    atol: float = 1e-5,
    rtol: float = 0.0,
    toolchain: RiscvToolchain | None = None,
    repeat: int = 0,
) -> KernelRun:
    """Builds the executable and runs it under QEMU. A wrong output is a CalledProcessError.

    The arguments are left as they are; the results are in `outputs`.
    """
    toolchain = toolchain or RiscvToolchain.from_env()
    job = Job(kernel, arguments, grid, constexprs, signature, expected, atol, rtol, toolchain)
    flags = _timing_flags(repeat)
    toolchain.emulator()  # refuses a bad one before the build
    elf = _build(job, Path(output), toolchain)
    with scratch_folder() as folder:
        done = run_qemu(elf, ["--save", folder, *flags], toolchain=toolchain)
        run = KernelRun(done.args, done.returncode, done.stdout, done.stderr)
        # A stand-in for the emulator, such as one that runs it on a board, may leave no files here.
        saved = {name: folder / f"{name}.npy" for name in job.buffers}
        run.outputs = {
            name: like(job.arguments.get(name), np.load(file), job.buffers[name].element)
            for name, file in saved.items()
            if file.exists()
        }
    return run


def _timing_flags(repeat: object) -> list[str]:
    if not isinstance(repeat, int) or not 0 <= repeat <= _MAX_REPEAT:
        raise InputError(f"repeat is {repeat!r}, but must be a whole number up to {_MAX_REPEAT}")
    return ["--repeat", str(repeat)] if repeat else []


def _parse(argv: Sequence[str] | None, default_output: StrPath) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Build the kernel as a static RISC-V executable, and run it under QEMU."
    )
    add = parser.add_argument
    add("--output", type=Path, default=default_output, help="the executable (default: %(default)s)")
    add("--compile-only", action="store_true", help="do not run it")
    add("--dump-asm", action="store_true", help="disassemble it, into OUTPUT with the suffix .s")
    add("--asm-output", type=Path, help="disassemble it into this file")
    add(
        "--repeat",
        type=int,
        metavar="N",
        help="time N launches; with --compile-only, the executable does so when it is run",
    )
    options = parser.parse_args(argv)
    if options.repeat is not None and not 1 <= options.repeat <= _MAX_REPEAT:
        parser.error(f"--repeat is {options.repeat}, but must be from 1 to {_MAX_REPEAT}")
    return options


def standalone_kernel_cli(
    kernel: Any,
    arguments: Named,
    grid: Any,
    *,
    default_output: StrPath,
    constexprs: Named | None = None,
    signature: Named | None = None,
    expected: Named | None = None,
    atol: float = 1e-5,
    rtol: float = 0.0,
    argv: Sequence[str] | None = None,
) -> Path:
    """The command line of a script that ships one kernel. It exits if anything fails."""
    options = _parse(argv, default_output)
    elf, repeat = Path(options.output), options.repeat or 0
    try:
        toolchain = RiscvToolchain.from_env()
        job = Job(kernel, arguments, grid, constexprs, signature, expected, atol, rtol, toolchain)
        _build(job, elf, toolchain, repeat if options.compile_only else 0)
        print(f"ELF: {elf}")
        if options.dump_asm or options.asm_output:
            print(f"Assembly: {dump_assembly(elf, options.asm_output or elf.with_suffix('.s'))}")
        if options.compile_only:
            return elf
        status = run_qemu(elf, _timing_flags(repeat), check=False).returncode
    except (TritonRiscvError, TritonError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        status = 1
    if status:
        sys.exit(status if status > 0 else 128 - status)
    return elf

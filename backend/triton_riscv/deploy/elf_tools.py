"""Runs and disassembles RISC-V binaries. Neither needs Triton."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..system import programs
from ..system.programs import StrPath
from .outputs import replacing
from .toolchain import RiscvToolchain, run_tool

_ELF_64, _MACHINE_RISCV = b"\x7fELF\x02", (243).to_bytes(2, "little")
_RELOCATABLE = (1).to_bytes(2, "little")


def check_executable(elf: StrPath) -> None:
    with open(elf, "rb") as file:
        header = file.read(20)
    if not header.startswith(_ELF_64) or header[18:] != _MACHINE_RISCV:
        raise InputError(f"{elf} is not a 64-bit RISC-V ELF file")
    if header[16:18] == _RELOCATABLE:
        raise InputError(f"{elf} is an object file, not an executable")
    if not Path(elf).stat().st_mode & 0o111:  # QEMU would say "Exec format error"
        raise InputError(f"{elf} is not executable; use chmod +x")


def emulated_command(elf: StrPath, args: Sequence[object], toolchain: RiscvToolchain) -> list[str]:
    check_executable(elf)
    if isinstance(args, str):
        raise InputError(f"args is the string {args!r}, but must be a list of arguments")
    return [*toolchain.emulator(), str(Path(elf).absolute()), *map(str, args)]


def run_qemu(
    elf: StrPath,
    args: Sequence[object] = (),
    *,
    toolchain: RiscvToolchain | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Runs an executable under QEMU. Its output is shown, and is also in the result."""
    command = emulated_command(elf, args, toolchain or RiscvToolchain.from_env())
    done = programs.run(command, text=None, check=False)
    print(done.stdout, end="", flush=True)
    print(done.stderr, end="", flush=True, file=sys.stderr)
    if check and done.returncode:
        error = subprocess.CalledProcessError(done.returncode, command, done.stdout, done.stderr)
        error.add_note(done.stderr.strip())
        raise error
    return done


def dump_assembly(
    binary: StrPath, output: StrPath, *, toolchain: RiscvToolchain | None = None
) -> Path:
    """Disassembles an executable, a library or an object file into `output`."""
    disassembler = (toolchain or RiscvToolchain.from_env()).disassembler()
    if Path(binary).resolve(strict=True) == Path(output).resolve():
        raise InputError(f"the assembly would overwrite {binary} itself")
    with replacing(Path(output)) as listing:
        listing.write_text(run_tool(*disassembler, "-d", Path(binary).absolute()), "utf-8")
    return Path(output)

"""Links, runs and disassembles RISC-V binaries. None of that needs Triton."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..system import programs
from ..system.programs import StrPath, scratch_folder
from .outputs import replacing
from .toolchain import RiscvToolchain, run_tool, runtime_inputs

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


def link_elf(
    objects: Iterable[StrPath],
    runners: Iterable[StrPath],
    output: StrPath,
    *,
    toolchain: RiscvToolchain | None = None,
    static: bool = True,
    extra_args: Sequence[str] = (),
) -> Path:
    """Compiles the C files `runners`, and links them with `objects` and the kernels' runtime."""
    toolchain = toolchain or RiscvToolchain.from_env()
    inputs = [*_input_files("runners", runners), *_input_files("objects", objects)]
    if Path(output).resolve() in (file.resolve() for file in inputs):
        raise InputError(f"the executable would overwrite {output}, which is an input")
    cc = [*toolchain.c_compiler(), f"-march={toolchain.cpu().isa}", *["-static"] * static]
    with replacing(Path(output)) as executable, scratch_folder() as folder:
        inputs += runtime_inputs(toolchain, folder, with_main=False)
        run_tool(*cc, *inputs, *extra_args, "-lm", "-o", executable)
    return Path(output)


def _input_files(what: str, paths: Iterable[StrPath]) -> list[Path]:
    files = [] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    if not files:
        raise InputError(f"{what} must be a list of one or more files")
    for file in files:
        file.stat()  # a missing one is named before the compiler runs
    return [file.absolute() for file in files]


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

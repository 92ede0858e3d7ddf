"""Compiles a plan, and writes the folder of an export. Its files appear together or not at all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...compilation.pipeline import Compiled
from ...compilation.target import HOST_IS_RISCV, Target
from ...errors import InputError
from ...tools import installed_tools
from ..outputs import staging_folder
from ..toolchain import Cpu, RiscvToolchain, make_archive, run_tool, runtime_inputs
from . import emit, ownership
from .files import WEIGHTS
from .plan import Plan

Progress = Callable[[str], None]

_LIBRARY_PARTS = ("model", "inputs", "weights")


@dataclass(frozen=True)
class Executable:
    name: str
    parts: Sequence[str]
    """Its files in backend/runtime/model."""
    source: str = ""
    data: dict[str, bytes] = field(default_factory=dict)
    """Files that `source` includes."""


RUN = Executable("run", ("run", "npy"))


class Machine:
    """What an export is for: RISC-V Linux, or with `host`, this computer."""

    def __init__(self, toolchain: RiscvToolchain | None, mcpu: str | None, *, host: bool) -> None:
        if host and (mcpu or toolchain):
            raise InputError("an export for the host takes no other choice of CPU")
        self._toolchain = toolchain or RiscvToolchain.from_env()
        self._is_riscv = HOST_IS_RISCV or not host
        tools = installed_tools()
        runtime = tools.runtime(cross=self._is_riscv)
        self.sources = runtime / "src/model"
        if self._is_riscv:
            self.cpu, cc = self._toolchain.cpu(mcpu), self._toolchain.c_compiler()
            self.name, self.link_flags = str(self.cpu), ["-static"]
        else:
            self.cpu, cc = Cpu(Target(), "host"), [*tools.entries["host_cc"]]
            cc += ["-O2", "-fPIC", "-pthread", "-D_GNU_SOURCE", "-Qunused-arguments"]
            cc += [f"-I{runtime / 'include'}"]
            self.name, self.link_flags = "the CPU of the computer that exported it", []
        self.cc = [*cc, f"-I{self.sources}"]

    def runtime(self, folder: Path) -> list[Path]:
        if self._is_riscv:
            return runtime_inputs(self._toolchain, folder, with_main=False)
        libraries = installed_tools().runtime(cross=False) / "lib"
        return [libraries / f"libtriton_riscv_{p}.a" for p in ("library", "device", "runtime")]

    def compile_parts(self, parts: Iterable[str], folder: Path) -> list[Path]:
        files = [self.sources / f"{part}.c" for part in parts]
        run_tool(*self.cc, "-c", *files, folder=folder)
        return [folder / f"{file.stem}.o" for file in files]


def check_destination(folder: Path, name: str, programs: Iterable[str]) -> list[str]:
    """Returns the files to write. Only those of an earlier export may be there."""
    if not (name.isidentifier() and name.isascii()) or name.startswith("triton_riscv"):
        raise InputError(f"the name {name!r} cannot start the names of C functions")
    files = [f"{name}.h", f"lib{name}.a", WEIGHTS, *programs]
    nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot export to {folder}: {nearest} is not a folder")
    ownership.replaceable_files(folder, name, files)
    return files


def write_folder(
    plan: Plan,
    folder: Path,
    name: str,
    machine: Machine,
    executables: Sequence[Executable],
    progress: Progress,
) -> None:
    files = check_destination(folder, name, (executable.name for executable in executables))
    kernels = _compile_kernels(plan, name, machine.cpu, progress)
    with staging_folder(folder, files) as staging:
        header, archive, data, *programs = (staging / file for file in files)
        work = staging / "work"
        work.mkdir()
        progress(f"writing {plan.weights.size / 1e6:.1f} MB of weights, and linking")
        library = emit.Library(name, machine.name, plan, kernels, plan.weights.write(data))
        common = (machine.sources / "model.h").read_text("utf-8").partition("\n")[2]
        header.write_text(emit.header(library, common), "utf-8")
        _build_library(library, archive, machine, work)
        shared = machine.compile_parts(["command"], work)
        for executable, path in zip(executables, programs, strict=True):
            for file, content in executable.data.items():
                (work / file).write_bytes(content)
            (work / "main.c").write_text(
                f'#include "command.h"\nextern const struct plan {name}_plan;\n'
                f"const struct plan *const this_plan = &{name}_plan;\n{executable.source}",
                "utf-8",
            )
            inputs = [*machine.compile_parts(executable.parts, work), *shared, archive]
            flags = [*machine.link_flags, "-lm", "-o"]
            run_tool(*machine.cc, "main.c", *inputs, *flags, path, folder=work)
        ownership.install(staging, folder, name, files)


def _compile_kernels(plan: Plan, name: str, cpu: Cpu, progress: Progress) -> list[Compiled]:
    """One at a time: Triton parses Python, which is not safe in threads on 3.11."""
    kernels = []
    for index, kernel in enumerate(plan.kernels):
        progress(f"compiling kernels: {index + 1} of {len(plan.kernels)}")
        kernels.append(kernel.compile(cpu, f"{name}_kernel{index}"))
    return kernels


def _build_library(library: emit.Library, archive: Path, machine: Machine, work: Path) -> None:
    (work / "plan.c").write_text(emit.source(library), "utf-8")
    run_tool(*machine.cc, "-c", "plan.c", folder=work)
    members = [work / "plan.o", *machine.compile_parts(_LIBRARY_PARTS, work)]
    for index, kernel in enumerate(library.kernels):
        members.append(work / f"kernel{index}.o")
        members[-1].write_bytes(kernel.object_code)
    make_archive(archive, [*members, *machine.runtime(work)])

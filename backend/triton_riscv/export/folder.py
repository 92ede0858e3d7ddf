"""Compiles a plan, and writes the folder of an export. Its files appear together or not at all."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..compilation.pipeline import Compiled
from ..deploy.outputs import staging_folder
from ..deploy.toolchain import Cpu, make_archive, run_tool
from ..errors import InputError
from ..tools import installed_tools
from . import c_libraries, ownership
from .codegen import plan_tables
from .codegen.header import header
from .files import INDEX_SUFFIX, WEIGHTS
from .machine import Machine
from .plan.index import describe
from .plan.records import Plan

Progress = Callable[[str], None]

RUN = {"run": ("programs/run.c", "programs/npy_*.c")}
_IN_EVERY_PROGRAM = ("programs/runner.c", "programs/exported.c", "programs/profile.c")


@dataclass(frozen=True)
class Task:
    """What an export has beside its model. Files are patterns within backend/runtime."""

    programs: Mapping[str, Sequence[str]]
    """The own files of each."""
    library_files: Sequence[str] = ()
    vector_files: Sequence[str | Path] = ()
    """More of the library's, which use the model's vector instructions."""
    headers: Sequence[str] = ()
    """Those that the export's header gets a copy of."""
    declarations: str = ""
    """Of what `tables` define, for that header."""
    tables: str = ""
    """C for the library."""
    data: Mapping[str, bytes] = field(default_factory=dict)
    """Files that `tables` include."""
    program_source: str = ""
    """Further C for each program."""

    @property
    def flags(self) -> list[str]:
        """A plain module's export needs no library."""
        return c_libraries.include_flags() if self.library_files else []


def nearest_existing(folder: Path) -> Path:
    """The folder itself, or the first of its parents that is there."""
    return next(path for path in [folder, *folder.absolute().parents] if path.exists())


def check_destination(folder: Path, name: str, programs: Iterable[str]) -> list[str]:
    """Returns the files to write. Only those of an earlier export may be there."""
    if not (name.isidentifier() and name.isascii()) or name.startswith("triton_riscv"):
        raise InputError(f"the name {name!r} cannot start the names of C functions")
    files = [f"{name}.h", f"lib{name}.a", WEIGHTS, name + INDEX_SUFFIX, *programs]
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise InputError(f"cannot export to {folder}: {nearest} is not a folder")
    ownership.replaceable_files(folder, name, files)
    return files


def write_folder(
    plan: Plan, folder: Path, name: str, machine: Machine, task: Task, progress: Progress
) -> None:
    files = check_destination(folder, name, task.programs)
    kernels = _compile_kernels(plan, name, machine.cpu, progress)
    with staging_folder(folder, files) as staging:
        work, archive = staging / "work", staging / f"lib{name}.a"
        work.mkdir()
        progress(f"writing {plan.weights.size / 1e6:.1f} MB of weights, and linking")
        checksum = plan.weights.write(staging / WEIGHTS)
        (staging / (name + INDEX_SUFFIX)).write_text(json.dumps(describe(plan)), "utf-8")
        common = "".join(
            _copy_of(machine.sources / each) for each in ("model/model.h", *task.headers)
        )
        (staging / f"{name}.h").write_text(
            header(name, machine.name, plan, common, task.declarations), "utf-8"
        )
        library = plan_tables.Library(name, machine.name, plan, kernels, checksum)
        members = _model_objects(library, machine, work) + _task_objects(task, machine, work)
        make_archive(archive, [*members, *machine.runtime(work)])
        _link_programs(name, task, machine, archive, work)
        ownership.install(staging, folder, name, files)


def _compile_kernels(plan: Plan, name: str, cpu: Cpu, progress: Progress) -> list[Compiled]:
    """One at a time: Triton parses Python, which is not safe in threads on 3.11."""
    kernels = []
    for index, kernel in enumerate(plan.kernels):
        progress(f"compiling kernels: {index + 1} of {len(plan.kernels)}")
        kernels.append(kernel.compile(cpu, f"{name}_kernel{index}", in_project=False))
    return kernels


def _copy_of(runtime_header: Path) -> str:
    """Without its opening comment, and without the includes of the other copies."""
    text = runtime_header.read_text("utf-8").partition("\n")[2]
    return re.sub(r'#include ".*"\n\n', "", text)


def _model_objects(library: plan_tables.Library, machine: Machine, work: Path) -> list[Path]:
    objects = [machine.compile_text(plan_tables.source(library), work / "plan.o")]
    objects += machine.compile_runtime(["model/*.c"], work)
    for index, kernel in enumerate(library.kernels):
        objects.append(work / f"kernel{index}.o")
        objects[-1].write_bytes(kernel.object_code)
    return objects


def _task_objects(task: Task, machine: Machine, work: Path) -> list[Path]:
    if not task.library_files:
        return []
    for file, content in task.data.items():
        (work / file).write_bytes(content)
    # As one object, so that its inner names, such as `append`, can be hidden from users' programs.
    joined, llvm = work / "task.o", installed_tools().path("llvm_bin")
    objects = machine.compile_runtime(task.library_files, work, task.flags)
    objects += machine.compile_runtime(task.vector_files, work, task.flags + machine.vector_flags)
    run_tool(llvm / "ld.lld", "-r", *objects, "-o", joined)
    kept = (f"--keep-global-symbol={prefix}*" for prefix in ("triton_riscv_", "__"))
    run_tool(llvm / "llvm-objcopy", "--wildcard", *kept, joined)  # the second are the compiler's
    return [machine.compile_text(task.tables, work / "tables.o"), joined]


def _link_programs(name: str, task: Task, machine: Machine, archive: Path, work: Path) -> None:
    source = (
        f'#include "programs/exported.h"\nextern const struct plan {name}_plan;\n'
        f"const struct plan *const this_plan = &{name}_plan;\n"
    )
    shared = machine.compile_runtime(_IN_EVERY_PROGRAM, work)
    own = machine.compile_text(source + task.program_source, work / "own.o")
    for program, files in task.programs.items():
        inputs = [own, *machine.compile_runtime(files, work, task.flags), *shared, archive]
        run_tool(
            *machine.cc,
            *inputs,
            *machine.link_flags,
            *(["-Wl,--gc-sections"] if task.library_files else []),
            "-lm",
            "-o",
            archive.with_name(program),
            folder=work,
        )

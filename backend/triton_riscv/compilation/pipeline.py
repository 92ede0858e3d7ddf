"""Runs our compiler and the linker. Triton is not needed for either."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import CompileError, SettingError
from ..settings import Settings
from ..system import programs
from ..system.programs import StrPath, scratch_folder
from ..system.source_paths import project_folder
from ..tools import installed_tools
from .binary import Binary
from .reproducer import reproducible
from .switches import compiler_flags, dump_stages
from .target import Target

STAGES = ("ttir", "linalg", "vector", "llir", "asm")
_POINTER_CONVERSIONS = ("tt.int_to_ptr", "tt.ptr_to_int", "!tt.ptr<!tt.ptr")


@dataclass(frozen=True)
class Compiled:
    name: str
    symbol: str
    arena_bytes: int
    arguments: tuple[str, ...]
    """The type of each run-time argument, such as "i32" or "f32". Pointers are "i64"."""
    texts: dict[str, str]
    """The stage that compilation began with, and all after it."""
    object_code: bytes
    remarks: str

    @property
    def prints(self) -> bool:
        return b"triton_riscv_print" in self.object_code

    @property
    def checks_bounds(self) -> bool:
        """If so, it takes a table of storages after its arguments."""
        return b"triton_riscv_check_access" in self.object_code

    @property
    def converts_pointers(self) -> bool:
        """After TTIR all pointers are integers, so a kernel that began later may."""
        ttir = self.texts.get("ttir")
        return ttir is None or any(word in ttir for word in _POINTER_CONVERSIONS)


@dataclass(frozen=True)
class Pipeline:
    """The one way from a kernel's text to its object file: for launches, executables, libraries."""

    target: Target
    settings: Settings
    fp_fusion: bool = True
    symbol: str | None = None
    """The entry's, in place of NAME_programs."""
    source_roots: tuple[Path | None, ...] = ()
    """A source file is named from the first of these that holds it. By default, the project's."""
    check_bounds: bool = False
    """Whether the kernel takes one more argument, and checks each access against that table."""
    over_ssh: bool = False
    """Whether it is launched on a board, where its pointers are not the host's addresses."""

    @classmethod
    def for_launches(cls, target: Target, settings: Settings, fp_fusion: bool) -> "Pipeline":
        checks, over_ssh = settings.check_bounds, settings.board is not None
        return cls(target, settings, fp_fusion, check_bounds=checks, over_ssh=over_ssh)

    def compile(self, text: str, stage: str = "ttir") -> Compiled:
        """Takes the text of `stage` through all later ones, in one process."""
        compiler, options = installed_tools().path("compile"), [f"--from={stage}", *self._options()]
        with scratch_folder() as folder:
            source = folder / f"input.{stage}"
            source.write_text(text, encoding="utf-8")
            with reproducible(compiler, source, options), compiler_flags(text, folder) as more:
                remarks = _run_compiler(compiler, source, [*options, *more])
            description = json.loads((folder / "kernel.json").read_bytes())
            texts = {stage: text}
            for later in STAGES[STAGES.index(stage) + 1 :]:
                texts[later] = (folder / f"kernel.{later}").read_text("utf-8", "replace")
            object_code = (folder / "kernel.o").read_bytes()
        dump_stages(texts, object_code)
        return Compiled(
            name=description["name"],
            symbol=description["symbol"],
            arena_bytes=description["arena_bytes"],
            arguments=tuple(description["arguments"]),
            texts=texts,
            object_code=object_code,
            remarks=remarks,
        )

    def link(self, compiled: Compiled, *, remote: bool) -> Binary:
        return Binary(
            name=compiled.name,
            symbol=compiled.symbol,
            arena_bytes=compiled.arena_bytes,
            code=link_shared(compiled.object_code, self.target),
            march=self.target.march,
            remote=remote,
            prints=compiled.prints,
            converts_pointers=compiled.converts_pointers,
            checks_bounds=compiled.checks_bounds,
        )

    def _options(self) -> list[str]:
        lowering, roots = self.settings.lowering, self.source_roots or [project_folder()]
        options = [f"--lowering={lowering}", *self.target.flags()]
        options += [f"--source-root={root}" for root in roots if root]
        if self.symbol:
            options.append(f"--symbol={self.symbol}")
        if lowering == "buddy":
            options.append(f"--buddy-opt={installed_tools().path('buddy_opt')}")
        if not self.fp_fusion:
            options.append("--no-fp-fusion")
        if self.check_bounds:
            options.append("--check-bounds")
        if self.over_ssh:
            options.append("--translate-addresses")
        if self.settings.remarks:
            options.append("--remarks")
        return options


def describe(target: Target) -> dict[str, Any]:
    """What the compiler makes of a target. It refuses an ISA, core or ABI that it does not know."""
    compiler = installed_tools().path("compile")
    done = programs.run([compiler, "--describe-target", *target.flags()], check=False)
    if done.returncode:
        raise SettingError(done.stderr.strip().removeprefix("error: "))
    return dict(json.loads(done.stdout))


def link_shared(object_code: bytes, target: Target) -> bytes:
    """The library that a launch loads. The C compiler's driver would only add a process."""
    tools = installed_tools()
    libraries = tools.runtime(cross=target.is_riscv) / "lib"
    with scratch_folder() as folder:
        source, output = folder / "kernel.o", folder / "kernel.so"
        source.write_bytes(object_code)
        command: list[StrPath] = [
            tools.path("llvm_bin") / "ld.lld",
            *("-shared", "-Bsymbolic", "--exclude-libs=ALL", "--gc-sections", "--eh-frame-hdr"),
            *("--build-id", "--threads=1", "-o", output, source, f"-L{libraries}"),
            *("-ltriton_riscv_device", "-ltriton_riscv_builtins", "-ltriton_riscv_runtime"),
        ]
        programs.run(command, failure=CompileError)
        return output.read_bytes()


def _run_compiler(compiler: Path, source: Path, options: Sequence[str]) -> str:
    """Leaves the stages beside `source`. Returns the remarks, and shows all else that it says."""
    report = source.with_name("diagnostics.json")
    files = [str(source), f"--output-dir={source.parent}", f"--diagnostics={report}"]
    done = programs.run([compiler, *files, *options], failure=CompileError, check=False)
    diagnostics = json.loads(report.read_bytes()) if report.exists() else []
    remarks = "".join(d["text"] for d in diagnostics if d["severity"] == "remark")
    others = "".join(d["text"] for d in diagnostics if d["severity"] != "remark") + done.stderr
    if not done.returncode:
        sys.stderr.write(others)
        return remarks
    kinds = frozenset(d["kind"] for d in diagnostics if d["severity"] == "error")
    heading = "" if kinds else f"{compiler.name} {programs.ending(done.returncode)}\n"
    error = CompileError(f"{heading}{others}".strip())
    error.kinds = kinds
    raise error

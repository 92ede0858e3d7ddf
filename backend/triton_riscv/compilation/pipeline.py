"""Runs our compiler and the linker. Triton is not needed for either."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import CompileError
from .inspection import switches
from .inspection.reproducer import reproducible
from .source_paths import project_folder
from .target import Target
from .tools import installed_tools

STAGES = ("ttir", "linalg", "vector", "llir", "asm")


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


def compile_text(
    text: str,
    target: Target,
    *,
    stage: str = "ttir",
    lowering: str = "vector",
    fp_fusion: bool = True,
    remarks: bool = False,
    source_root: Path | None = None,
    flags: Sequence[str] = (),
) -> Compiled:
    """Takes the text of `stage` to an object file, in one process.

    Source files outside the project's folder are named from `source_root`, if that holds them.
    """
    tools = installed_tools()
    compiler = tools.path("compile")
    options = [f"--from={stage}", f"--lowering={lowering}", *target.flags()]
    options += [f"--source-root={root}" for root in (project_folder(), source_root) if root]
    options += flags
    if lowering == "buddy":
        options.append(f"--buddy-opt={tools.path('buddy_opt')}")
    if not fp_fusion:
        options.append("--no-fp-fusion")
    if remarks:
        options.append("--remarks")
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as temporary:
        folder = Path(temporary)
        source = folder / f"input.{stage}"
        source.write_text(text, encoding="utf-8")
        with reproducible(compiler, source, options), switches.compiler_flags(text, folder) as more:
            messages = _run(compiler, source, f"--output-dir={folder}", *options, *more)
        description = json.loads((folder / "kernel.json").read_bytes())
        texts = {stage: text}
        for later in STAGES[STAGES.index(stage) + 1 :]:
            texts[later] = (folder / f"kernel.{later}").read_text("utf-8", "replace")
        object_code = (folder / "kernel.o").read_bytes()
    switches.dump_stages(texts, object_code)
    lines = messages.splitlines(keepends=True)
    sys.stderr.write("".join(line for line in lines if not _is_remark(line)))
    return Compiled(
        name=description["name"],
        symbol=description["symbol"],
        arena_bytes=description["arena_bytes"],
        arguments=tuple(description["arguments"]),
        texts=texts,
        object_code=object_code,
        remarks="".join(filter(_is_remark, lines)),
    )


def link_shared(object_code: bytes, target: Target) -> bytes:
    """The library that a launch loads. The C compiler's driver would only add a process."""
    tools = installed_tools()
    libraries = tools.runtime(cross=target.is_riscv) / "lib"
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as temporary:
        source, output = Path(temporary, "kernel.o"), Path(temporary, "kernel.so")
        source.write_bytes(object_code)
        _run(
            tools.path("llvm_bin") / "ld.lld",
            *("-shared", "-Bsymbolic", "--exclude-libs=ALL", "--gc-sections", "--eh-frame-hdr"),
            *("--build-id", "--threads=1", "-o", output, source, f"-L{libraries}"),
            *("-ltriton_riscv_device", "-ltriton_riscv_builtins", "-ltriton_riscv_runtime"),
        )
        return output.read_bytes()


def _is_remark(line: str) -> bool:
    return line.startswith("remark: ") or ": remark: " in line


def _run(program: Path, *arguments: str | Path) -> str:
    """Returns what the program wrote to its standard error."""
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise CompileError(f"cannot run {program}: {error.strerror}") from None
    if done.returncode < 0:
        raise CompileError(f"{program.name} died of signal {-done.returncode}\n{done.stderr}")
    if done.returncode:
        raise CompileError(done.stderr.strip() or f"{program.name} exited with {done.returncode}")
    return done.stderr

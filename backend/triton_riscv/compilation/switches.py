"""Triton's debugging variables, carried through to our compiler."""

import hashlib
import itertools
import os
import re
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import SettingError
from .dumps import Dump, parse_dumps, without_repeats

_OFF = ("", "0", "false", "off", "no")
_ON = ("1", "true", "on", "yes")
_SHOW_COMPILATION = (
    *("MLIR_ENABLE_DUMP", "MLIR_ENABLE_TIMING", "LLVM_IR_ENABLE_DUMP", "LLVM_ENABLE_TIMING"),
    *("TRITON_ENABLE_LLVM_DEBUG", "TRITON_LLVM_DEBUG_ONLY"),
    *("TRITON_KERNEL_DUMP", "TRITON_SHARED_DUMP_PATH"),
)
_FLAGS = {
    "LLVM_IR_ENABLE_DUMP": "--print-after-all",
    "LLVM_ENABLE_TIMING": "--time-passes",
    "MLIR_ENABLE_TIMING": "--mlir-timing",
    "TRITON_ENABLE_LLVM_DEBUG": "--llvm-debug",
}
_NAME = re.compile(r'(?:tt\.func public|func\.func) @"?([^"(]+)|triton-riscv-kernel/1 name=(\S+)')

_MODEL = "model"
_MODEL_FOLDER = f"{_MODEL}-{uuid.uuid4().hex[:12]}"
_model_stages = itertools.count()
_dump_lock = threading.Lock()
_dump_files_begun: set[Path] = set()


def _value(variable: str) -> str:
    """Empty if the variable is unset or says no."""
    value = os.environ.get(variable, "").strip()
    return "" if value.lower() in _OFF else value


def cache_salt() -> str:
    """A kernel from the cache would show nothing, so each that is to be shown has a new key."""
    return uuid.uuid4().hex if any(map(_value, _SHOW_COMPILATION)) else ""


def kernel_name(text: str) -> str:
    """From the text of any stage, in a form fit for a file name."""
    found = _NAME.search(text)
    return re.sub(r"\W", "_", found[1] or found[2])[:100] if found else "kernel"


def dumps_passes() -> bool:
    return bool(_value("MLIR_ENABLE_DUMP"))


def dumps_passes_of(text: str) -> bool:
    """MLIR_ENABLE_DUMP is a switch, or the name of one kernel."""
    wanted = _value("MLIR_ENABLE_DUMP")
    return bool(wanted) and (wanted.lower() in _ON or wanted[:100] == kernel_name(text))


@contextmanager
def compiler_flags(text: str, scratch: Path) -> Iterator[list[str]]:
    """The flags for one run on `text`. Afterwards, also after a failure, shows its passes."""
    flags = [flag for variable, flag in _FLAGS.items() if _value(variable)]
    if components := _value("TRITON_LLVM_DEBUG_ONLY"):
        flags.append(f"--llvm-debug={components}")
    passes = scratch / "passes"
    if dumps_passes_of(text):
        flags += [f"--dump-passes={passes}", "--mlir-print-debuginfo"]
    try:
        yield flags
    finally:
        if passes.exists():
            show_passes(parse_dumps(passes.read_text("utf-8", "replace")))


def show_passes(dumps: Sequence[Dump]) -> None:
    """To MLIR_DUMP_PATH, which each process begins anew, or else to standard error."""
    text = "".join(map(str, without_repeats(dumps)))
    if not os.environ.get("MLIR_DUMP_PATH"):
        sys.stderr.write(text)
        return
    with _dump_lock, _writing_to("MLIR_DUMP_PATH") as file:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a" if file in _dump_files_begun else "w", encoding="utf-8") as out:
            out.write(text)
        _dump_files_begun.add(file)


def dump_stages(texts: Mapping[str, str], object_code: bytes) -> None:
    """To TRITON_SHARED_DUMP_PATH. The contents name the folder, so no kernel replaces another."""
    if not _value("TRITON_SHARED_DUMP_PATH"):
        return
    files = {stage: text.encode() for stage, text in texts.items()} | {"o": object_code}
    name = kernel_name(texts["asm"])
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    with _writing_to("TRITON_SHARED_DUMP_PATH") as root:
        folder = root / f"{name}-{digest}"
        folder.mkdir(parents=True, exist_ok=True)
        for extension, content in files.items():
            (folder / f"{name}.{extension}").write_bytes(content)


def dump_model(stage: str, text: Callable[[], str]) -> None:
    """Shows a model after a stage of its lowering. MLIR_ENABLE_DUMP=model shows no kernel."""
    if _value("MLIR_ENABLE_DUMP").lower() in (*_ON, _MODEL):
        show_passes([Dump("After", stage, text())])
    if _value("TRITON_SHARED_DUMP_PATH"):
        with _writing_to("TRITON_SHARED_DUMP_PATH") as root:
            (root / _MODEL_FOLDER).mkdir(parents=True, exist_ok=True)
            file = root / _MODEL_FOLDER / f"{next(_model_stages):03}-{stage}.txt"
            file.write_text(text(), "utf-8")


@contextmanager
def _writing_to(variable: str) -> Iterator[Path]:
    path = Path(os.environ[variable]).expanduser().absolute()
    try:
        yield path
    except OSError as error:
        raise SettingError(f"cannot write to {variable} ({path}): {error.strerror}") from None

"""Every other program that the backend runs is started here."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import SettingError, TritonRiscvError

StrPath = str | os.PathLike[str]
Failure = type[TritonRiscvError]


def start(
    command: Iterable[StrPath], *, failure: Failure = SettingError, **options: Any
) -> subprocess.Popen[Any]:
    """For a program that works beside this one. `options` are those of Popen."""
    words = [os.fspath(word) for word in command]
    try:
        return subprocess.Popen(words, **options)
    except OSError as error:
        raise failure(f"cannot run {words[0]}: {error.strerror}") from None


def run(
    command: Iterable[StrPath],
    *,
    text: str | None = "",
    folder: Path | None = None,
    failure: Failure = SettingError,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end on the input `text` (None for ours), and keeps what it prints."""
    pipe, words = subprocess.PIPE, [os.fspath(word) for word in command]
    streams = {"stdin": None if text is None else pipe, "stdout": pipe, "stderr": pipe}
    with start(
        words, failure=failure, cwd=folder, encoding="utf-8", errors="replace", **streams
    ) as process:
        try:
            output, messages = process.communicate(text)
        except BaseException:
            process.kill()
            raise
    if check and process.returncode:
        raise failure(f"{shlex.join(words)} {ending(process.returncode)}\n{messages.strip()}")
    return subprocess.CompletedProcess(words, process.returncode, output, messages)


def ending(status: int) -> str:
    return f"died of signal {-status}" if status < 0 else f"exited with status {status}"


def chosen_command(variable: str, value: StrPath) -> list[str]:
    """The program that a user has named, which may have arguments."""
    value = os.fspath(value)
    try:
        name, *arguments = [value] if shutil.which(value) else shlex.split(value)
    except ValueError:
        name, arguments = value, []
    if not (path := shutil.which(name)):
        raise SettingError(f"{variable} is {value!r}, which is not an executable file")
    return [os.path.abspath(path), *arguments]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For the files that a program reads and writes."""
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as folder:
        yield Path(folder).absolute()

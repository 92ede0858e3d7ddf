"""Runs an export's program on a board. Its weights stay there; other files travel for one run."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..deploy.outputs import refuse_irregular, staging_folder
from ..errors import LaunchError
from ..remote.boards.executables import exit_status, relay, supervised
from ..remote.boards.ssh import Login
from ..settings import Settings
from .files import PROGRAMS, WEIGHTS

_SWITCHES = (
    *("-h", "--help", "--profile"),
    *("--chat", "--sanitize", "--ignore-eos", "--tokenize", "--score"),
)
_SAVED = re.compile(rb"saved (output\d+\.npy) +(\d+)\n")
_SEND_OUTPUTS = (
    'test $status = 0 && cd "$work/out" && for file in output*; do '
    'echo saved $file $(wc -c <"$file"); cat "$file"; done 2>/dev/null; cd /; '
)


def is_exported_model(elf: Path) -> bool:
    return elf.name in PROGRAMS and WEIGHTS.encode() in elf.read_bytes()


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag with its value. An input has the flag ""."""
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            yield "", word
        elif equals:
            yield flag, value
        else:
            yield word, None if word in _SWITCHES else next(words, None)


def run_model_on_board(
    settings: Settings, elf: Path, arguments: Sequence[str], out: IO[bytes]
) -> int:
    """The paths in `arguments` are this computer's."""
    weights, saved = elf.resolve().with_name(WEIGHTS), None
    words: list[str] = []
    files: dict[str, bytes] = {}
    for flag, value in _options(arguments):
        if value is None:
            words.append(shlex.quote(flag))
        elif flag == "--weights":
            weights = Path(value)
        elif flag == "--save":
            saved = Path(value)
            words.append('--save "$work/out"')
        elif flag == "--prompt-file" or (not flag and elf.name == "run"):
            name = '"$work"/' + shlex.quote(f"{len(files)}-{Path(value).name}")
            files[name] = sys.stdin.buffer.read() if value == "-" else Path(value).read_bytes()
            words.append(f"{flag} {name}")
        else:
            words.append(shlex.join([flag, value] if flag else [value]))
    # Each file waits for a line, as `head` may read ahead.
    command = "work=$(mktemp -d) || exit 1; "
    command += "".join(f"echo; head -c {len(data)} >{name}; " for name, data in files.items())
    command += supervised(settings, " ".join(words)) + _SEND_OUTPUTS * bool(saved)
    command += 'rm -rf "$work"; exit $status'
    kept = {"program": elf.read_bytes(), WEIGHTS: weights.read_bytes()}
    login = Login(settings, kept, command, keep=True, log=False)
    try:
        with suppress(ConnectionError):  # the status says more
            for data in files.values():
                login.output.readline()
                login.send(data)
        outputs = dict(_receive(login, out)) if saved else {}
        relay(login, out)
        status = exit_status(login, elf)
        if saved and outputs and not status:
            _save(outputs, saved)
        return status
    finally:
        login.stop()


def _receive(login: Login, out: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    for line in login.output:
        if not (announced := _SAVED.fullmatch(line)):
            out.write(line)
            out.flush()
            continue
        name, size = announced[1].decode(), int(announced[2])
        if len(data := login.output.read(size)) < size:
            raise LaunchError(f"lost the connection to {login.board} while it sent {name}")
        yield name, data


def _save(outputs: dict[str, bytes], folder: Path) -> None:
    """As the program itself does: all of them or none, and never through a link."""
    with staging_folder(folder, list(outputs)) as staging:
        for name, data in outputs.items():
            refuse_irregular(folder / name)
            (staging / name).write_bytes(data)
        for name in outputs:
            (staging / name).replace(folder / name)

"""Runs an export's program on a board. Its weights stay there; other files travel for one run."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO

from ..deploy.outputs import refuse_irregular, staging_folder
from ..errors import InputError, LaunchError
from ..remote.boards.executables import exit_status, relay, relay_input, supervised, with_our_input
from ..remote.boards.ssh import Login
from ..settings import Settings
from .files import PROGRAMS, WEIGHTS

_SWITCHES = (
    *("-h", "--help", "--profile"),
    *("--chat", "--sanitize", "--ignore-eos", "--tokenize", "--score"),
    *("--interactive", "--translate"),
)
_FILE_FLAGS = ("--prompt-file", "--messages", "--text-file", "--lines", "--api-key-file")
_TAKE_FILES = ("run", "classify", "transcribe")
_MOST_SENT_BYTES = 1 << 30
_DEFAULT_PORT = "8080"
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
        if word == "-" or not word.startswith("-"):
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
    flags = dict(_options(arguments))
    key = os.environ.get("TRITON_RISCV_API_KEY")
    if elf.name == "serve" and key and "--api-key-file" not in flags:
        files['"$work"/key'] = key.encode()  # in a command, the board's other users would see it
        words.append('--api-key-file "$work"/key')
    for flag, value in _options(arguments):
        if value is None:
            words.append(shlex.quote(flag))
        elif flag == "--weights":
            weights = Path(value)
        elif flag == "--save":
            saved = Path(value)
            words.append('--save "$work/out"')
        elif flag in _FILE_FLAGS or (not flag and elf.name in _TAKE_FILES):
            name = '"$work"/' + shlex.quote(f"{len(files)}-{Path(value).name}")
            files[name] = _read(value)
            words.append(f"{flag} {name}")
        else:
            words.append(shlex.join([flag, value] if flag else [value]))
    # Each file waits for a line, as `head` may read ahead.
    command = "work=$(mktemp -d) || exit 1; "
    command += "".join(f"echo; head -c {len(data)} >{name}; " for name, data in files.items())
    start = with_our_input if "--interactive" in flags else supervised
    command += "echo; " if "--interactive" in flags else ""
    command += start(settings, " ".join(words)) + _SEND_OUTPUTS * bool(saved)
    command += 'rm -rf "$work"; exit $status'
    kept = {"program": elf.read_bytes(), WEIGHTS: weights.read_bytes()}
    login = Login(settings, kept, command, keep=True, log=False, port=_served_port(elf, flags))
    try:
        with suppress(ConnectionError):  # the status says more
            for data in files.values():
                login.output.readline()
                login.send(data)
        if "--interactive" in flags:
            login.output.readline()
            relay_input(login)
        outputs = dict(_receive(login, out)) if saved else {}
        relay(login, out)
        status = exit_status(login, elf)
        if saved and outputs and not status:
            _save(outputs, saved)
        return status
    finally:
        login.stop()


def _read(path: str) -> bytes:
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        is_large = path != "-" and os.path.getsize(path) > _MOST_SENT_BYTES
        if is_large or len(data := file.read(_MOST_SENT_BYTES + 1)) > _MOST_SENT_BYTES:
            raise InputError(f"{path} has more than {_MOST_SENT_BYTES} bytes, the most to send")
    return data


def _served_port(elf: Path, flags: dict[str, str | None]) -> int | None:
    """A server on the board's loopback is reached through the same port here."""
    is_local = flags.get("--listen") in (None, "127.0.0.1", "localhost")
    if elf.name != "serve" or not is_local or flags.keys() & {"-h", "--help"}:
        return None
    port = flags.get("--port") or _DEFAULT_PORT
    if not (port.isascii() and port.isdigit() and 0 < int(port) < 1 << 16):
        raise InputError(f"--port is {port!r}, but over ssh it must be from 1 to 65535")
    return int(port)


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

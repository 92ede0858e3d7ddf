"""Runs a RISC-V executable on the board of TRITON_RISCV_TARGET."""

import os
import shlex
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ...errors import LaunchError
from ...settings import Settings
from .ssh import Login

_SSH_FAILED = 255
# ssh ends no command when its connection goes, so the end of our input stands for that.
_SUPERVISED = (
    'exec 3<&0; {variables} "$folder/program" {arguments} </dev/null 3<&- & program=$!; '
    "{{ cat <&3; kill $program; }} >/dev/null 2>&1 & watcher=$!; "
    "wait $program; status=$?; kill $watcher; "
)


def supervised(settings: Settings, arguments: str) -> str:
    """For `sh`: runs the file `program` of a login, and sets `$status`."""
    return _SUPERVISED.format(variables=_variables(settings), arguments=arguments)


def with_our_input(settings: Settings, arguments: str) -> str:
    """The same for a program that reads its input, and ends when that does."""
    return f'{_variables(settings)} "$folder/program" {arguments}; status=$?; '


def _variables(settings: Settings) -> str:
    threads = f"TRITON_RISCV_THREADS={settings.threads}" if settings.chosen_threads else ""
    return " ".join([threads, *settings.tuning])


def relay_input(login: Login) -> None:
    """In the background, until this process's standard input ends."""

    def copy(source: int) -> None:
        with suppress(OSError):  # the program has ended, and its status says why
            while data := os.read(source, 1 << 16):
                login.send(data)
            login.end_input()

    threading.Thread(target=copy, args=(sys.stdin.fileno(),), daemon=True).start()


def relay(login: Login, out: IO[bytes]) -> None:
    while data := login.output.read1():
        out.write(data)
        out.flush()


def exit_status(login: Login, elf: Path) -> int:
    status = login.wait()
    if status == _SSH_FAILED or status < 0:
        raise LaunchError(f"lost the connection to {login.board}, or {elf} exited with 255")
    return status


def run_on_board(settings: Settings, elf: Path, arguments: Sequence[str], out: IO[bytes]) -> int:
    """Copies it there for this run. Returns its status; what it prints goes to `out` and stderr."""
    command = supervised(settings, shlex.join(arguments)) + "exit $status"
    login = Login(settings, {"program": elf.read_bytes()}, command, keep=False, log=False)
    try:
        relay(login, out)
        return exit_status(login, elf)
    finally:
        login.stop()

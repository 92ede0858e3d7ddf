"""One login on a board: it brings some files there, and then runs a command beside them."""

import hashlib
import shlex
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from ...errors import SettingError
from ...settings import Settings
from ...system import programs

_EXIT_SECONDS = 5
_SENT_AT_ONCE = 1 << 16  # a socket's time limit is for a whole call
_MARK = "triton-riscv:"

# A shell's start-up files may print, so our lines are marked. A file is sent only when it is asked
# for, and nothing follows it until the next line, as `head` may read ahead.
_SCRIPT = """
say() {{ echo; echo {mark} "$@"; }};
whole() {{ test -f "$1" && test $(wc -c <"$1") -eq $2; }};
fetch() {{ whole "$folder/$1" $2 && return; say send $1; part=$folder/$1.$$;
    head -c $2 >"$part" && whole "$part" $2 && chmod +x "$part" && mv -f "$part" "$folder/$1"
    || {{ rm -f "$part"; exit 1; }}; }};
tidy() {{ rm -rf "$folder"; }};
machine=$(uname -m); test "$machine" = riscv64 || {{ say machine "$machine"; exit 1; }};
folder={kept};
test -n "$folder" && mkdir -p "$folder" 2>/dev/null && test -w "$folder"
    || {{ folder=$(mktemp -d) || exit 1; trap tidy EXIT; }};
{fetches}
say start;
"""


class Login:
    """`command` is for `sh`, with the files in `$folder`. With `keep`, they stay for next time.

    With `log`, what ssh and the command say on standard error is held back for `stop`.
    `port` is one on the board's loopback, which this computer's then leads to.
    """

    def __init__(
        self,
        settings: Settings,
        files: Mapping[str, bytes],
        command: str,
        *,
        keep: bool,
        log: bool,
        port: int | None = None,
    ) -> None:
        assert settings.board
        self.board = settings.board
        ssh = programs.chosen_command("TRITON_RISCV_SSH", settings.ssh) if settings.ssh else ["ssh"]
        if port:
            ssh += ["-o", "ExitOnForwardFailure=yes", "-L", f"127.0.0.1:{port}:127.0.0.1:{port}"]
        remote = shlex.join(["sh", "-c", _script(files, keep=keep) + command])
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        (self._input, their_input), (self._output, their_output) = _channel(), _channel()
        self.output = self._output.makefile("rb")
        # Ctrl-C is for Python to handle, but ssh must keep the terminal to ask for a password.
        deaf = ["/bin/sh", "-c", 'trap "" INT; exec "$@"', "sh"]
        with their_input, their_output:
            self._process = programs.start(
                [*deaf, *ssh, "-T", *self.board.ssh_arguments(), remote],
                stdin=their_input,
                stdout=their_output,
                stderr=self._log if log else None,
            )
        try:
            refusal = self._send_files(files)
        except BaseException:
            self.stop(at_once=True)
            raise
        if refusal:
            raise SettingError(refusal.replace("{ending}", self.stop(quiet=True)))

    def _send_files(self, files: Mapping[str, bytes]) -> str:
        """Returns why the command has not started, if it has not."""
        refusal = f"cannot log in to {self.board} and start a shell there: {{ending}}"
        with suppress(ConnectionError):
            for line in self.output:
                match line.decode(errors="replace").split():
                    case [mark, "start"] if mark == _MARK:
                        return ""
                    case [mark, "send", name] if mark == _MARK and name in files:
                        refusal = f"cannot copy {name} to {self.board}: {{ending}}"
                        self.send(files[name])
                    case [mark, "machine", *name] if mark == _MARK:
                        said = " ".join(name)
                        return (
                            f"{self.board} is not a 64-bit RISC-V machine: uname -m says {said!r}"
                        )
        return refusal

    def send(self, data: bytes) -> None:
        view = memoryview(data)
        for start in range(0, len(view), _SENT_AT_ONCE):
            self._input.sendall(view[start : start + _SENT_AT_ONCE], socket.MSG_NOSIGNAL)

    def end_input(self) -> None:
        self._input.shutdown(socket.SHUT_WR)

    def limit_silence(self, seconds: float) -> None:
        """From now on, sending and reading raise TimeoutError when nothing moves for so long."""
        self._input.settimeout(seconds)
        self._output.settimeout(seconds)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> int:
        return self._process.wait()

    def stop(self, *, at_once: bool = False, quiet: bool = False) -> str:
        with suppress(OSError):
            self._input.shutdown(socket.SHUT_RDWR)  # which ends the command
        # Being told to end, unlike being killed, lets ssh put the terminal in order.
        for patience, insist in (
            (0 if at_once else _EXIT_SECONDS, self._process.terminate),
            (_EXIT_SECONDS, self._process.kill),
        ):
            try:
                self._process.wait(patience)
            except subprocess.TimeoutExpired:
                insist()
        status = self._process.wait()
        self._log.seek(0)
        said = self._log.read().decode(errors="replace")
        self.abandon()
        if not quiet:
            sys.stderr.write(said)
        return f"ssh {programs.ending(status)}\n{said}".strip()

    def abandon(self) -> None:
        self._process.poll()  # in a forked child, this finds that there is nothing to wait for
        # The reader may be locked by a thread that a fork left behind, so close what is below it.
        for stream in self.output.raw, self._input, self._output, self._log:
            stream.close()


def _channel() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    ours.settimeout(None)  # whatever the program has made the default
    theirs.settimeout(None)
    return ours, theirs


def _script(files: Mapping[str, bytes], *, keep: bool) -> str:
    """On one line and without quotes of its own, so that any login shell passes it on."""
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
    script = _SCRIPT.format(
        mark=_MARK,
        kept=f"${{XDG_CACHE_HOME:-$HOME/.cache}}/triton-riscv-guest/{digest}" if keep else "",
        fetches=" ".join(f"fetch {name} {len(content)};" for name, content in files.items()),
    )
    return " ".join(script.split()) + " "

"""The expected failures. Each says what happened and what to try; none shows a traceback."""

import errno
import re
from pathlib import Path


def redact(text: str) -> str:
    """Hides the parts of addresses that can hold credentials."""
    text = re.sub(r"(?<=://)[^/\s]*@", "****@", text)
    text = re.sub(r"(://[^/\s]+/t/)[^/\s]+", r"\1****", text)  # conda's token syntax
    return re.sub(r"(?<=\S)\?[\w.%-]+=[^\s'\")]*", "?****", text)


class BootstrapError(Exception):
    def __init__(self, cause: str, hint: str, log: Path | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.log = log


class ManifestError(BootstrapError):
    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(
            f"{path}:{line}: {cause}",
            "Correct that line and run the command again; docs/manifest.md lists every key.",
        )


class CommandError(BootstrapError):
    def __init__(self, command: str, status: int, output: str) -> None:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        hint = "Fix the cause shown above and run the command again; finished work is kept."
        if "No space left on device" in output:
            hint = _FULL_DISK
        elif status == -9 or "Killed" in output:
            hint = "The machine probably ran out of memory: run again with a lower --jobs."
        super().__init__(f"this command {ending}:\n  {command}\n{output}".rstrip(), hint)
        self.status = status


class Cancelled(Exception):
    """Stops a worker because another has failed or the user has interrupted."""


OFFLINE_HINT = (
    "Run once with a network, or give --from a bundle that `triton-riscv bundle` made for this "
    "host with the same manifest, --with and --source."
)
_FULL_DISK = (
    "Free some space (`triton-riscv gc` helps) or set TRITON_RISCV_STORE to a larger disk, "
    "then run the command again; finished work is kept."
)


def from_os_error(error: OSError) -> BootstrapError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return BootstrapError(f"the disk is full: {error}", _FULL_DISK)
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return BootstrapError(
            str(error),
            "Make that path writable, or choose other folders with TRITON_RISCV_STORE "
            "(downloads and builds) and TRITON_VENV (the Python environment).",
        )
    return BootstrapError(str(error), "Check that path and run the command again.")

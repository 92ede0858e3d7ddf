"""The addresses at which the emulator's process has memory of its own.

A kernel that goes there does not fault, and so takes the emulator's bytes for this process's.
"""

import os
import resource
from contextlib import suppress
from pathlib import Path

_KERNEL_SPACE = 1 << 63
_STACK_BYTES = 8 << 20
_GAP_BYTES = 1 << 30  # closer mappings count as one range, as each range costs a system call


class Footprint:
    def __init__(self) -> None:
        self.ranges: list[range] = []
        self._sizes: int | None = None
        self._pages = b""

    def watch(self, pid: int) -> None:
        # A stack without a limit would grow down over any address that a kernel touches.
        _, hard = resource.prlimit(pid, resource.RLIMIT_STACK)
        if hard == resource.RLIM_INFINITY or hard > _STACK_BYTES:
            resource.prlimit(pid, resource.RLIMIT_STACK, (_STACK_BYTES, hard))
        self._maps = Path(f"/proc/{pid}/maps")
        self._sizes = os.open(f"/proc/{pid}/statm", os.O_RDONLY)
        self.refresh()

    def refresh(self) -> bool:
        """Returns whether it has changed. Reading the total is far quicker than the list."""
        assert self._sizes is not None
        with suppress(OSError):  # the process has ended, which its channel reports
            pages = os.pread(self._sizes, 32, 0).partition(b" ")[0]
            if pages != self._pages:
                self._pages, self.ranges = pages, _ranges(self._maps.read_bytes())
                return True
        return False

    def close(self) -> None:
        if self._sizes is not None:
            os.close(self._sizes)


def _ranges(maps: bytes) -> list[range]:
    merged: list[range] = []
    for line in maps.splitlines():
        start, end = (int(word, 16) for word in line.partition(b" ")[0].split(b"-"))
        if merged and start - merged[-1].stop < _GAP_BYTES:
            start = merged.pop().start
        merged.append(range(start, end))
    return [own for own in merged if own.start < _KERNEL_SPACE]

"""A copy of the bytes that a board holds, so that only what differs from them has to travel."""

import errno
import os
from collections.abc import Iterator, Sequence

import numpy as np

from ..replies import Reply
from .placement import Placement, merged
from .storages import bytes_at

_BLOCK, _CHUNK = 4096, 1 << 20


class Shadow:
    """As on the board, it is a sparse file whose offsets are this process's addresses."""

    def __init__(self) -> None:
        self._file = os.memfd_create("triton-riscv-shadow")
        self._held: list[tuple[int, int]] = []

    def make_room(self, placement: Placement, limit: int) -> bool:
        """Returns whether all is forgotten, as the board must not hold more than `limit` bytes."""
        needed = [(region.offset, region.offset + region.length) for region in placement.regions]
        self._held = merged([*self._held, *needed])
        is_full = sum(stop - start for start, stop in self._held) > limit
        if is_full:
            self._held = needed
            os.ftruncate(self._file, 0)
        return is_full

    def news(self, placement: Placement) -> Iterator[tuple[int, bytes]]:
        """The runs of bytes that the board lacks, by address. They then count as sent."""
        for first, last in placement.spans:
            for chunk in range(first // _CHUNK * _CHUNK, last, _CHUNK):
                start, stop = max(chunk, first), min(chunk + _CHUNK, last)
                now = bytes_at(start, stop).copy()
                differs = now != np.frombuffer(self._read(start, stop - start), np.uint8)
                if not differs.any():
                    continue
                blocks = np.logical_or.reduceat(differs, range(0, differs.size, _BLOCK))
                edges = np.flatnonzero(np.diff(blocks, prepend=False, append=False)) * _BLOCK
                for begin, end in edges.reshape(-1, 2).tolist():
                    os.pwrite(self._file, now[begin:end].data, start + begin)
                    yield start + begin, now[begin:end].tobytes()

    def stray_store(self, placement: Placement, changes: Sequence[Reply]) -> int | None:
        """The first address outside the storages that a kernel changed, or may not change."""
        for _, _, start, after in changes:
            before = self._read(start, len(after))
            stray = np.frombuffer(after, np.uint8) != np.frombuffer(before, np.uint8)
            for first, last in placement.spans:
                inside = stray[max(first - start, 0) : max(last - start, 0)]
                if inside.any() and not _is_writable(
                    at := max(first, start) + int(inside.argmax())
                ):
                    return at
                inside[:] = False
            if stray.any():
                return start + int(stray.argmax())
        return None

    def write_back(self, changes: Sequence[Reply]) -> None:
        """Only the bytes that changed: other threads may have changed their neighbours."""
        for _, _, start, text in changes:
            before = np.frombuffer(self._read(start, len(text)), np.uint8)
            after = np.frombuffer(text, np.uint8)
            np.copyto(bytes_at(start, start + len(text)), after, where=before != after)
            os.pwrite(self._file, text, start)

    def close(self) -> None:
        os.close(self._file)

    def _read(self, start: int, length: int) -> bytes:
        return os.pread(self._file, length, start).ljust(length, b"\0")


def _is_writable(address: int) -> bool:
    """A system call reports a read-only page, where a store would end the process."""
    byte = bytes_at(address, address + 1)
    source, sink = os.pipe()
    try:
        os.write(sink, byte.data)
        os.readv(source, [byte.data])
    except OSError as error:
        if error.errno != errno.EFAULT:
            raise
        return False
    finally:
        os.close(source)
        os.close(sink)
    return True

"""Copies of this process's pages in a file that the emulator's guest maps.

A kernel may follow a pointer to any memory, so the guest sees the copies at the addresses of the
originals. All copying and comparing happens on the host, where it is fast and is not counted.
"""

import ctypes
import errno
import mmap
import os
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from operator import attrgetter

from ...system.runtime import runtime
from ..replies import Region

PAGE = mmap.PAGESIZE
# A larger argument comes piece by piece as the kernel touches it, which is often only in part.
_MOST_AHEAD = 16 << 20
_MOST_KEPT = 64 << 20
_MOST_REGIONS_AHEAD = 1024
_SMALLEST_PIECE, _LARGEST_PIECE = max(16 << 10, PAGE), 16 << 20
# The guest maps at most 16,384 regions, so scattered pieces must grow once there are many.
_MANY_REGIONS, _REGIONS_PER_DOUBLING = 4096, 512
_ADDRESS_LIMIT = 1 << 57
_ADDRESS = attrgetter("address")


class Mirror:
    def __init__(self) -> None:
        self.file = os.memfd_create("triton-riscv-mirror")
        self._regions: list[Region] = []
        self._originals: dict[int, bytes] = {}
        self._used = 0

    def copy_ahead(self, spans: Iterable[tuple[int, int]]) -> list[Region]:
        """Copies the pages of each (address, length) that is readable and not too large."""
        merged: list[list[int]] = []
        for address, length in sorted(spans)[:_MOST_REGIONS_AHEAD]:
            if not (0 < length <= _MOST_AHEAD and 0 < address < _ADDRESS_LIMIT):
                continue
            start, end = address // PAGE * PAGE, -(-(address + length) // PAGE) * PAGE
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        copies = (self._copy(start, min(end, start + (1 << 30)), start) for start, end in merged)
        return [region for region in copies if region]

    def copy_around(self, address: int) -> Region | None:
        """The region to map for a fault: empty if it is mapped by now, None if it is unreadable."""
        if address >= _ADDRESS_LIMIT:
            return None
        index = bisect_right(self._regions, address, key=_ADDRESS)
        floor = sum(self._regions[index - 1][:2]) if index else 0
        if address < floor:
            return Region(0, 0, 0)
        size = self._piece_size(address)
        start = address // size * size
        end = min([start + size, *(region.address for region in self._regions[index : index + 1])])
        # The piece may begin in a hole, so close in on the page that is needed.
        page = address // PAGE * PAGE
        start = max(start, floor)
        while not (region := self._copy(start, end, address)) and start < page:
            start = page - (page - start) // PAGE // 2 * PAGE
        return region

    def _piece_size(self, address: int) -> int:
        """Pieces grow where the kernel has used much of the neighbourhood, and only there."""
        doublings = max(len(self._regions) - _MANY_REGIONS, 0) // _REGIONS_PER_DOUBLING
        size = block = min(_SMALLEST_PIECE << doublings, _LARGEST_PIECE)
        while (block := 2 * block) <= _LARGEST_PIECE:
            start = address // block * block
            first, last = (bisect_left(self._regions, start + n, key=_ADDRESS) for n in (0, block))
            if 4 * sum(region.length for region in self._regions[first:last]) >= block:
                size = block
        return size

    def write_back(self) -> int:
        """Stores the bytes that the kernel changed. Returns an address that refused, or 0."""
        write_back = runtime().triton_riscv_write_back
        for address, length, offset in self._regions:
            if refused := write_back(address, self._originals[address], length, self.file, offset):
                return int(refused)
        return 0

    def clear(self) -> None:
        if self._used > _MOST_KEPT:
            os.ftruncate(self.file, 0)
        self._regions, self._originals, self._used = [], {}, 0

    def _copy(self, start: int, end: int, needed: int) -> Region | None:
        """Copies from `start` up to the first unreadable page, if that is past `needed`."""
        source = (ctypes.c_char * (1 << 30)).from_address(start)
        try:  # the system call stops at a bad page, where memcpy would end the process
            length = os.pwrite(self.file, memoryview(source)[: end - start], self._used)
        except OSError as error:
            if error.errno != errno.EFAULT:
                raise
            return None
        region = Region(start, length // PAGE * PAGE, self._used)
        if start + region.length <= needed:
            return None
        # From the copy, since other threads may have changed the page's other objects by now.
        self._originals[start] = os.pread(self.file, region.length, region.offset)
        self._used += region.length
        insort(self._regions, region)
        return region

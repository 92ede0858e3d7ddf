"""Where a launch's storages lie on a board, whose 256 GiB of addresses cannot mirror a PC's."""

import mmap
from collections.abc import Iterable, Sequence

import numpy as np

from ..replies import Region
from .storages import Storage, Words, loose_addresses, with_pointed_to

PAGE = mmap.PAGESIZE
# Low addresses stay as they are, so that a null or small pointer is never translated.
_KEPT_BELOW = 16 << 30
# Linux and QEMU put nothing below a third of Sv39.
_FIRST, _LAST = 0x4_9E37_0000, 0x15_0000_0000
ROOM = _LAST - _FIRST


def merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    result: list[tuple[int, int]] = []
    for start, stop in sorted(ranges):
        if result and start <= result[-1][1]:
            start, stop = result[-1][0], max(stop, result.pop()[1])
        result.append((start, stop))
    return result


class Placement:
    """With `scalars`, the kernel turns integers into pointers or back, and these may be some."""

    def __init__(self, storages: Sequence[Storage], scalars: Words | None) -> None:
        self._storages = storages if scalars is None else with_pointed_to(storages, scalars)
        self.spans = merged(storage[:2] for storage in self._storages)
        pages = merged((start // PAGE * PAGE, stop + -stop % PAGE) for start, stop in self.spans)
        self.regions = _place(pages)
        if scalars is not None:
            tables = [storage for storage in self._storages if storage.may_hold_pointers]
            self._add_shared_pages(np.concatenate([scalars, *(t.words() for t in tables)]))
        self._starts, self._stops = np.array([(0, 0), *self.spans], np.uint64).T
        shifts = [0, *(self.address_of(start) - start for start, _ in self.spans)]
        self._shifts = np.array(shifts, np.int64).view(np.uint64)

    def address_of(self, home: int) -> int:
        """The board's address for one in a storage."""
        return next(
            home - region.offset + region.address
            for region in self.regions
            if region.offset <= home < region.offset + region.length
        )

    def to_board(self, words: Words) -> Words:
        """Moves those that point into a storage, or at its end."""
        index = np.searchsorted(self._starts, words, "right") - 1
        return np.where(words <= self._stops[index], words + self._shifts[index], words)

    def _add_shared_pages(self, words: Words) -> None:
        """A pointer to memory of no known tensor would not fault if its page is mapped."""
        pages = np.unique(loose_addresses(words, self._storages) // PAGE * PAGE)
        for _, length, offset in self.regions:
            if shared := pages[(pages >= offset) & (pages < offset + length)].tolist():
                self.spans = merged([*self.spans, *((page, page + PAGE) for page in shared)])


def _place(pages: Sequence[tuple[int, int]]) -> list[Region]:
    """In their order, and at their distances as far as there is room."""
    spare = ROOM - sum(stop - start for start, stop in pages)
    widest_gap = max(spare // (len(pages) + 1) // PAGE, 1) * PAGE
    regions, free, previous = [], _FIRST, 0
    for start, stop in pages:
        address = start
        if stop > _KEPT_BELOW:
            address = free + min(start - previous, widest_gap) if previous else free
            free, previous = address + stop - start, stop
        regions.append(Region(address, stop - start, start))
    return regions

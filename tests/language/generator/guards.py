"""Memory for a tensor, between guard zones that show a stray access."""

import ctypes
import mmap

import numpy as np

_PATTERN = 0xA5
_LEAST_BAND = 256
_FENCE = 16 * mmap.PAGESIZE
_NO_ACCESS = 0
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


class Guarded:
    """A copy of an array. One end touches pages that fault, so that even a read past it crashes.

    At the other end, a band of a known pattern lies between the array and more such pages.
    """

    def __init__(self, array, fenced_at_end):
        room = -(-(array.nbytes + _LEAST_BAND) // mmap.PAGESIZE) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, room + 2 * _FENCE, mmap.MAP_PRIVATE), np.uint8)
        for fence in (pages[:_FENCE], pages[-_FENCE:]):
            assert _mprotect(fence.ctypes.data, _FENCE, _NO_ACCESS) == 0
        inside = pages[_FENCE:-_FENCE]
        if fenced_at_end:
            self._band, content = np.split(inside, [room - array.nbytes])
        else:
            content, self._band = np.split(inside, [array.nbytes])
        self._band[:] = _PATTERN
        self.array = content.view(array.dtype)
        self.array[:] = array

    def is_intact(self):
        return bool((self._band == _PATTERN).all())

"""Tensors that lie in mapped files, so that only those in use take memory.

A page that was read counts as the process's memory until `release_pages` gives it back. The tensor
stays valid: the next read finds the page in the file again.
"""

import ctypes
import mmap
import tempfile
import weakref
from pathlib import Path
from typing import IO

import torch
from torch import Tensor

_MAP_NORESERVE = 0x4000  # Linux's; Python names it from 3.13 on
_SEGMENT_BYTES = 1 << 28
_SMALLEST_MOVED_BYTES = 1 << 14
_ELEMENTS_AT_ONCE = 1 << 20

_c_library = ctypes.CDLL(None)
_addresses: weakref.WeakKeyDictionary[mmap.mmap, range] = weakref.WeakKeyDictionary()


def _map(file: IO[bytes], flags: int) -> mmap.mmap:
    mapping = mmap.mmap(file.fileno(), 0, flags)
    start = torch.frombuffer(mapping, dtype=torch.uint8).data_ptr()
    _addresses[mapping] = range(start, start + len(mapping))
    return mapping


def map_file(path: str | Path) -> mmap.mmap:
    """It may be larger than the memory. A write never reaches the file, and does not last."""
    with open(path, "rb") as file:
        return _map(file, mmap.MAP_PRIVATE | _MAP_NORESERVE)


def is_mapped(tensor: Tensor) -> bool:
    return any(tensor.data_ptr() in addresses for addresses in _addresses.values())


def release_pages() -> None:
    for mapping in _addresses:
        mapping.madvise(mmap.MADV_DONTNEED)
    # Small allocations split the holes that freed matrices leave, so glibc's heap only ever grows.
    _c_library.malloc_trim(0)


def untouched_zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """They take no memory until they are written."""
    size = torch.Size(shape).numel() * dtype.itemsize
    zeros = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    return torch.frombuffer(zeros, dtype=dtype).view(shape)


def flat_view(tensor: Tensor) -> Tensor:
    """All that lies from its first element to its last."""
    reaches = zip(tensor.shape, tensor.stride(), strict=True)
    count = tensor.numel() and 1 + sum((size - 1) * step for size, step in reaches)
    return tensor.detach().as_strided((count,), (1,))


class Spill:
    """Moves tensors to files. These have no names, so even a killed process leaves none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._mapping: mmap.mmap | bytes = b""

    def move(self, tensor: Tensor, dtype: torch.dtype | None = None) -> None:
        """Changes where the tensor lies, and perhaps its dtype. It keeps its strides."""
        dtype = dtype or tensor.dtype
        flat = flat_view(tensor)
        size = len(flat) * dtype.itemsize
        if size < _SMALLEST_MOVED_BYTES or (is_mapped(tensor) and dtype == tensor.dtype):
            tensor.data = tensor.data.to(dtype)
            return
        file = self._with_room(size)
        start = file.tell()
        # A write through the mapping would meet a full disk as a signal, not as an error.
        for piece in flat.split(_ELEMENTS_AT_ONCE):
            file.write(piece.to(dtype).view(torch.uint8).numpy())
            release_pages()
        file.flush()
        file.seek(-size % mmap.PAGESIZE, 1)
        moved = torch.frombuffer(self._mapping, dtype=dtype, count=len(flat), offset=start)
        tensor.data = moved.as_strided(tensor.shape, tensor.stride())

    def close(self) -> None:
        """The tensors stay valid."""
        if self._file:
            self._file.close()
        self._file = None

    def _with_room(self, size: int) -> IO[bytes]:
        """Each mapping holds a file descriptor, so many tensors share one."""
        if self._file is None or self._file.tell() + size > len(self._mapping):
            self.close()
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.truncate(max(size, _SEGMENT_BYTES))
            self._mapping = _map(self._file, mmap.MAP_SHARED)
        return self._file

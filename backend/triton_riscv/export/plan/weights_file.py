"""The weights file, which weights.c maps. docs/export.md has the format."""

import struct
from pathlib import Path

import numpy as np

from ...model_ir.ir import Bytes
from ...torch.mapped import release_pages

ALIGNMENT = 64
_MAGIC, _VERSION = b"TRVMODEL", 1
_HEADER = struct.Struct("<8s4Q24x")
_WORDS_AT_ONCE = 1 << 20


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class WeightsFile:
    def __init__(self) -> None:
        self._parts: list[Bytes] = []
        self.size = _HEADER.size

    def add(self, data: Bytes) -> int:
        """Returns the offset of these bytes in the file."""
        self._parts.append(data)
        self.size += aligned(data.size)
        return self.size - aligned(data.size)

    def write(self, path: Path) -> tuple[int, int]:
        """Returns the checksum, by which a program knows its own file."""
        total = total_of_totals = 0
        with path.open("wb") as file:
            file.seek(_HEADER.size)
            for part in self._parts:
                for start in range(0, part.size, 4 * _WORDS_AT_ONCE):
                    piece = part[start : start + 4 * _WORDS_AT_ONCE]
                    piece = np.pad(piece, (0, aligned(piece.size) - piece.size))
                    file.write(piece.data)
                    totals = piece.view("<u4").cumsum(dtype=np.uint64)
                    total_of_totals += total * totals.size + int(totals.sum())
                    total += int(totals[-1])
                    release_pages()
            checksum = total % 2**64, total_of_totals % 2**64
            file.seek(0)
            file.write(_HEADER.pack(_MAGIC, _VERSION, self.size, *checksum))
        return checksum

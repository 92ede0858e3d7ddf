"""What a guest says, under the emulator or on a board (backend/runtime/guest/channel.h)."""

import enum
import struct
from typing import NamedTuple

HEADER = struct.Struct("<4Q")  # kind, value, address, and the length of the text


class Kind(enum.IntEnum):
    READY = 0
    LOADED = 1
    NOT_LOADED = 2
    FINISHED = 3
    PRINTED = 4
    FAULTED = 5
    NOT_MAPPED = 6
    CRASHED = 7
    CHANGED = 8
    ALIVE = 9
    GONE = -1


class Reply(NamedTuple):
    kind: Kind
    value: int = 0
    address: int = 0
    text: bytes = b""


class Region(NamedTuple):
    """Pages of the guest's memory file, and where a kernel sees them."""

    address: int
    length: int
    offset: int


def show(printed: Reply) -> None:
    """Where a native kernel's lines would go, whatever `sys.stdout` is."""
    with open(1, "wb", closefd=False) as stdout:
        stdout.write(printed.text)

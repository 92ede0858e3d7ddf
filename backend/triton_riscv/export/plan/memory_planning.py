"""Buffers that are never live at the same time share a slot of scratch memory."""

from collections.abc import Mapping
from typing import TypeVar

from .liveness import LiveRange

Key = TypeVar("Key")


def share_slots(lives: Mapping[Key, LiveRange], sizes: Mapping[Key, int]) -> list[list[Key]]:
    """Returns the buffers of each slot.

    Slots, unlike offsets, hold for all values of the free dimensions: `sizes` are only typical
    ones, which put the large buffers together.
    """
    slots: list[list[Key]] = []
    busy: list[int] = []  # for each slot, a bit for each launch
    for buffer in sorted(lives, key=lambda buffer: -sizes[buffer]):
        first, last = lives[buffer]
        life = (2 << last) - (1 << first)
        index = next((i for i, bits in enumerate(busy) if not bits & life), len(slots))
        if index == len(slots):
            slots.append([])
            busy.append(0)
        slots[index].append(buffer)
        busy[index] |= life
    return slots

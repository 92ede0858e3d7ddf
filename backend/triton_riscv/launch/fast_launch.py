"""Tells backend/runtime/shared/python_launch.c how to make the usual launch by itself."""

import os
import struct
from collections.abc import Callable
from typing import Any

from ..settings import current_settings
from ..system.runtime import python_launches
from .kernel import Kernel

_HEADER, _SLOT = struct.Struct("<Q8s3i"), struct.Struct("<HcB")
_NO_PLAN = bytes(_HEADER.size)


class FastLaunch:
    """`launch` takes Triton's call, and hands it to `general` unless it fits the plan."""

    def __init__(self, general: Callable[..., None]) -> None:
        self._state: list[Any] = [_NO_PLAN, general, None]
        self._planned_for: tuple[Kernel, bytes] | None = None
        make = python_launches().triton_riscv_make_fast_launch
        self.launch: Callable[..., None] = make(self._state)

    def plan(self, kernel: Kernel, argument_count: int) -> None:
        """Does nothing for a kernel that needs Python at each launch."""
        variable = os.environb.get(b"TRITON_RISCV_THREADS", b"")
        if self._planned_for == (kernel, variable):
            return
        self._planned_for = kernel, variable
        halves = any(slot.is_narrow_float for slot in kernel.packer.slots)
        needs_python = kernel.binary.prints or kernel.binary.checks_bounds or halves
        if not kernel.native or needs_python or len(variable) >= 8:
            return
        pairs = zip(kernel.parameters, kernel.packer.slots, strict=True)
        slots = [_SLOT.pack(p.place, slot.kind.encode(), slot.bits) for p, slot in pairs]
        threads = current_settings().threads
        header = _HEADER.pack(kernel.native.address, variable, threads, argument_count, len(slots))
        self._state[::2] = header + b"".join(slots), kernel.raise_native_failure

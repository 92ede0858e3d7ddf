"""Counts instructions and beats under QEMU, with the plugin in backend/runtime/plugin."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from triton_riscv.remote import emulator
from triton_riscv.tools import installed_tools

from .machine import VLEN, settings
from .results import BenchError


class Count(NamedTuple):
    instructions: int
    beats: int
    guessed: int
    """Vector instructions that were charged the worst case, as their vtype was unknown."""


def counting_emulator() -> Path:
    if not installed_tools().entries.get("qemu_plugins"):
        raise BenchError("counting needs `triton-riscv bootstrap --with qemu-plugins`")
    return installed_tools().path("qemu_plugins")


def records(kind: str, action: Callable[[], object], **more: object) -> list[str]:
    """The plugin's lines of that kind, "out" or "sites", from every emulator that `action` runs."""
    plugin = installed_tools().runtime(cross=False) / "lib/libtriton_riscv_count.so"
    with tempfile.NamedTemporaryFile("r", prefix="triton-riscv-") as log:
        fields = {"file": plugin, kind: log.name, "vlen": VLEN, **more}
        option = ",".join(f"{key}={str(value).replace(',', ',,')}" for key, value in fields.items())
        with settings(qemu=counting_emulator()), patch.dict(os.environ, QEMU_PLUGIN=option):
            emulator.stop()
            try:
                action()
            finally:
                emulator.stop()  # the plugin writes when its process ends
        return log.read().splitlines()


def count_one_launch(launch: Callable[[int], object], vlen: int = VLEN) -> Count:
    """Two launches minus one, so that start-up cancels. `launch` takes their number."""

    def total(launches: int) -> list[int]:
        lines = [line.split() for line in records("out", lambda: launch(launches), vlen=vlen)]
        return [sum(int(line[column]) for line in lines) for column in range(len(Count._fields))]

    count = Count(*(two - one for one, two in zip(total(1), total(2), strict=True)))
    if count.beats <= 0:
        raise BenchError("the plugin counted nothing")
    return count

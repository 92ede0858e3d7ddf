"""Explains why a kernel crashed under the emulator."""

import signal
from contextlib import suppress

from ..compilation.binary import Binary
from ..compilation.line_tables import source_lines
from ..errors import KernelCrashError, SettingError
from ..system import isa
from .emulator_process import Kind, Reply


def crash_error(binary: Binary, reply: Reply, entry: int, hwprobe: int | None) -> KernelCrashError:
    """`reply` is a fault or a crash, and `entry` the guest's address of the kernel's symbol."""
    if reply.kind == Kind.FAULTED:
        counter, cause = reply.value, f"segmentation fault at address {reply.address:#x}"
    else:
        counter, cause = reply.address, (signal.strsignal(reply.value) or "").lower()
        if reply.value == signal.SIGILL and binary.march and hwprobe is not None:
            missing = ", ".join(isa.lacking(binary.march, isa.from_hwprobe(hwprobe)))
            cause += missing and f"; it is {binary.march} code, but the CPU lacks {missing}"
    line = _source_line(binary, counter - entry)
    return KernelCrashError(f"kernel {binary.name} crashed: {cause}" + (line and f"\n  at {line}"))


def _source_line(binary: Binary, offset: int) -> str:
    """The source line at `offset` from the entry, if the line tables have one."""
    if abs(offset) < len(binary.code):  # a long kernel has functions on either side of its entry
        with suppress(OSError, SettingError), binary.as_file() as file:
            for line in filter(None, source_lines(file, [f"{binary.symbol}+{offset}"])):
                return "{}:{}".format(*line)
    return ""

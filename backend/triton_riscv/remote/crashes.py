"""Explains why a kernel crashed in a guest."""

import signal
from contextlib import suppress

from ..compilation.binary import Binary
from ..compilation.line_tables import source_lines
from ..errors import KernelCrashError, SettingError
from ..system import isa
from .replies import Kind, Reply

CHECK_HINT = "Run with TRITON_RISCV_CHECK=bounds to find the first access outside its tensors."


def crash_error(
    binary: Binary,
    reply: Reply,
    loaded: Reply | None,
    extensions: frozenset[str] | None,
    on_faults: str = "",
) -> KernelCrashError:
    """`reply` is a fault or a crash, and `loaded` says where the guest has the kernel's symbol.

    `on_faults` is what the target has to add about a fault.
    """
    if reply.kind == Kind.FAULTED:
        counter, cause = reply.value, f"segmentation fault at address {reply.address:#x}"
    else:
        counter, cause = reply.address, (signal.strsignal(reply.value) or "").lower()
        if reply.value == signal.SIGILL and binary.march and extensions is not None:
            missing = ", ".join(isa.lacking(binary.march, extensions))
            cause += missing and f"; it is {binary.march} code, but the CPU lacks {missing}"
    line = _source_line(binary, counter - loaded.address) if loaded else ""
    lines = [f"kernel {binary.name} crashed: {cause}", *([f"  at {line}"] if line else [])]
    if reply.kind == Kind.FAULTED and on_faults:
        lines.append(on_faults)
    if reply.kind == Kind.FAULTED and not binary.checks_bounds:
        lines.append(CHECK_HINT)
    return KernelCrashError("\n".join(lines))


def _source_line(binary: Binary, offset: int) -> str:
    """The source line at `offset` from the entry, if the line tables have one."""
    if abs(offset) < len(binary.code):  # a long kernel has functions on either side of its entry
        with suppress(OSError, SettingError), binary.as_file() as file:
            for line in filter(None, source_lines(file, [f"{binary.symbol}+{offset}"])):
                return "{}:{}".format(*line)
    return ""

"""Explains why a kernel crashed under the emulator."""

import json
import signal
import subprocess
from contextlib import suppress

from . import isa
from .binary import Binary
from .errors import KernelCrashError
from .guest import Kind, Reply
from .source_paths import full_path
from .tools import installed_tools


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
    if not 0 <= offset < len(binary.code):
        return ""
    symbolizer = installed_tools().path("llvm_bin") / "llvm-symbolizer"
    with suppress(OSError, ValueError, LookupError), binary.as_file() as file:
        command = [str(symbolizer), f"--obj={file}", "--output-style=JSON", "--no-debuginfod"]
        found = subprocess.run([*command, f"{binary.symbol}+{offset}"], capture_output=True)
        for place in json.loads(found.stdout)[0]["Loc"]:
            if place["Line"]:
                return f"{full_path(place['FileName'])}:{place['Line']}"
    return ""

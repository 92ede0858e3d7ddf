"""The `native` target: kernels run in this process, on the C runtime's threads."""

import ctypes
import os
import sys
import weakref
from pathlib import Path

from ..compilation.binary import Binary
from ..errors import LaunchError
from ..system.runtime import runtime

_FORKED_WITHOUT_EXEC = 0x40  # of the flags in /proc/PID/stat


class _Function(ctypes.Structure):
    _fields_ = (
        ("programs", ctypes.c_void_p),
        ("arena_bytes", ctypes.c_uint64),
        ("program_nanoseconds", ctypes.c_uint32),
        ("matrix_gain", ctypes.c_uint32),
        ("never_waits", ctypes.c_uint32),
    )


class NativeFunction:
    """A kernel in this process's memory."""

    def __init__(self, binary: Binary) -> None:
        runtime().triton_riscv_explain_crashes()  # also loads what the kernel needs
        if "torch" in sys.modules and not _is_forked_child():
            runtime().triton_riscv_borrow_openmp()
        try:
            with binary.as_file() as file:
                library = ctypes.CDLL(str(file), os.RTLD_NOW)
            programs = ctypes.c_void_p.from_buffer(library[binary.symbol])
        except (OSError, AttributeError) as error:
            raise LaunchError(f"cannot load kernel {binary.name}: {error}") from None
        self._function = _Function(programs.value, binary.arena_bytes, 0)
        self.address = ctypes.addressof(self._function)
        unload = weakref.finalize(self, runtime().dlclose, ctypes.c_void_p(library._handle))
        unload.atexit = False  # a daemon thread may still be running the kernel


def _is_forked_child() -> bool:
    after_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2]
    return bool(int(after_name.split()[6]) & _FORKED_WITHOUT_EXEC)

"""The `native` target: kernels run in this process, on the C runtime's threads."""

import ctypes
import functools
import os
import sys
import weakref
from pathlib import Path

from .binary import Binary
from .errors import LaunchError
from .tools import installed_tools

_FORKED_WITHOUT_EXEC = 0x40  # of the flags in /proc/PID/stat


class _Function(ctypes.Structure):
    _fields_ = (
        ("programs", ctypes.c_void_p),
        ("arena_bytes", ctypes.c_uint64),
        ("program_nanoseconds", ctypes.c_uint64),
    )


@functools.cache
def runtime() -> ctypes.CDLL:
    """The C runtime. A call into it releases the GIL."""
    prefix = installed_tools().runtime(cross=False)
    library = ctypes.CDLL(f"{prefix}/lib/libtriton_riscv_runtime.so")
    library.triton_riscv_error.restype = ctypes.c_char_p
    library.triton_riscv_probe_extensions.restype = ctypes.c_int64
    library.triton_riscv_has_memory_in.restype = ctypes.c_bool
    library.triton_riscv_has_memory_in.argtypes = (ctypes.c_void_p, ctypes.c_size_t)
    library.triton_riscv_write_back.restype = ctypes.c_size_t
    library.triton_riscv_write_back.argtypes = (
        ctypes.c_void_p,
        ctypes.c_char_p,
        ctypes.c_size_t,
        ctypes.c_int,
        ctypes.c_int64,
    )
    return library


@functools.cache
def python_launches() -> ctypes.PyDLL:
    """The runtime's part that calls into Python, and so is called with the GIL."""
    runtime()  # which the library needs
    prefix = installed_tools().runtime(cross=False)
    library = ctypes.PyDLL(f"{prefix}/lib/libtriton_riscv_python.so")
    library.triton_riscv_make_fast_launch.argtypes = (ctypes.py_object,)
    library.triton_riscv_make_fast_launch.restype = ctypes.py_object
    return library


class NativeFunction:
    """A kernel in this process's memory."""

    def __init__(self, binary: Binary) -> None:
        runtime()  # which the kernel needs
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

"""The C runtime's libraries (backend/runtime), as loaded into this process."""

import ctypes
import functools

from ..tools import installed_tools


@functools.cache
def runtime() -> ctypes.CDLL:
    """The C runtime. A call into it releases the GIL."""
    prefix = installed_tools().runtime(cross=False)
    library = ctypes.CDLL(f"{prefix}/lib/libtriton_riscv_runtime.so")
    library.triton_riscv_error.restype = ctypes.c_char_p
    library.triton_riscv_probe_extensions.restype = ctypes.c_int64
    library.triton_riscv_probe_vlen.restype = ctypes.c_int64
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

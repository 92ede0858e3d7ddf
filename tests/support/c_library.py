"""Calls an export for this computer through its C library, so that state lasts between calls."""

import ctypes
import re
import subprocess

import torch

from triton_riscv.export.machine import Machine
from triton_riscv.export.plan.planner import DTYPES


class RefusedError(Exception):
    pass


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
        ("data", ctypes.c_void_p),
    )


def _described(tensor):
    assert tensor.is_contiguous()
    dtype = DTYPES.index(str(tensor.dtype).removeprefix("torch."))
    return _Tensor(dtype, tensor.dim(), tuple(tensor.shape), tensor.data_ptr())


def _copied(output):
    tensor = torch.empty(output.shape[: output.rank], dtype=getattr(torch, DTYPES[output.dtype]))
    ctypes.memmove(tensor.data_ptr(), output.data, tensor.nbytes)
    return tensor


class Exported:
    def __init__(self, folder):
        self.folder = folder
        shared, cc = folder.absolute() / "libmodel.so", Machine(None, None, host=True).cc
        wanted = ["-Wl,--undefined=model_open", folder / "libmodel.a", "-lm"]
        if not shared.exists():
            subprocess.run([*cc, "-shared", *wanted, "-o", shared], check=True)
        self._library = ctypes.CDLL(shared)
        self._library.model_open.restype = ctypes.c_void_p
        self._library.triton_riscv_model_error.restype = ctypes.c_char_p
        self._library.triton_riscv_set_threads(1)  # idle threads would outlive each library
        self._model = ctypes.c_void_p(self._library.model_open(bytes(folder / "weights.bin")))
        self._header = (folder / "model.h").read_text()

    def __call__(self, *inputs):
        return self.call("forward", *inputs)

    def call(self, function, *inputs):
        given = (_Tensor * len(inputs))(*map(_described, inputs))
        count = re.search(rf"MODEL_{function.upper()}_OUTPUTS = (\d+)", self._header)[1]
        outputs = (_Tensor * int(count))()
        if getattr(self._library, f"model_{function}")(self._model, given, outputs):
            raise RefusedError(self._library.triton_riscv_model_error().decode())
        return [*map(_copied, outputs)]

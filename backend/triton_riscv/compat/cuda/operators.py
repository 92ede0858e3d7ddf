"""Operators that a script defines with `torch.library`. The dispatcher sees only CPU tensors."""

import functools
import warnings
from typing import Any

import torch
from torch.library import Library

from .tensors import Function, in_the_mode, is_marked

_TORCHS_OWN = ("aten", "prims")
_KERNEL_KEYS = ("CPU", "CUDA", "", "CompositeExplicitAutograd", "CompositeImplicitAutograd")


def _by_device(kernels: dict[str, Function], /, *args: Any, **kwargs: Any) -> Any:
    is_cuda = "CPU" not in kernels or is_marked([args, list(kwargs.values())])
    return kernels["CUDA" if is_cuda else "CPU"](*args, **kwargs)


def install() -> None:
    original = Library.impl
    registered: dict[str, dict[str, Function]] = {}

    @functools.wraps(original)
    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        is_kernel = key in _KERNEL_KEYS and fn is not torch.library.fallthrough_kernel
        if library.ns in _TORCHS_OWN or not is_kernel:
            original(library, op_name, fn, dispatch_key, **options)
            return
        name = op_name if isinstance(op_name, str) else op_name.name()
        kernels = registered.setdefault(f"{library.ns}::{name.rpartition('::')[2]}", {})
        kernels[key] = fn = in_the_mode(fn)  # torch sets the mode aside for the operator
        if key not in ("CPU", "CUDA") or "CUDA" not in kernels:
            original(library, op_name, fn, key, **options)
            return
        options["allow_override"] = True
        with warnings.catch_warnings(action="ignore"):  # that the CPU's kernel is replaced
            original(library, op_name, functools.partial(_by_device, kernels), "CPU", **options)

    Library.impl = impl

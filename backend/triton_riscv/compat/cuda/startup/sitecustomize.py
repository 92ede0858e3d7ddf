"""`triton-riscv python` puts this folder on PYTHONPATH, for its Python and those that it starts.

It imports neither torch nor Triton, since a script may first set the variables that they read.
"""

import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

_HERE = os.path.dirname(__file__)
_PACKAGE = os.path.dirname(_HERE)


def _load(spec: Any) -> ModuleType:
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load_ours(name: str, path: str) -> ModuleType:
    return _load(importlib.util.spec_from_file_location(name, os.path.join(_PACKAGE, path)))


def _install() -> None:
    _load_ours("triton_riscv_cuda", "__init__.py").install()


sys.path[:] = [folder for folder in sys.path if folder != _HERE]
if importlib.machinery.PathFinder.find_spec("triton_riscv"):
    _load_ours("triton_riscv_imports", "../imports.py").after_import("torch", _install)
if _hidden := importlib.machinery.PathFinder.find_spec("sitecustomize"):
    _load(_hidden)

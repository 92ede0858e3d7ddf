"""A pytest plugin for a host without Triton: a launch compiles the TTIR recorded for it.

The tests keep their own tensors, references and checks. Only `triton.jit` is replaced.
"""

import functools
import inspect
import json
import operator
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import pytest

import triton_riscv

_recorded = json.loads(Path(os.environ["LAUNCHES"]).read_bytes())
_pending: list[dict[str, Any]] = []
_compiled: dict[str, triton_riscv.Kernel] = {}


def _compile(ttir: str) -> triton_riscv.Kernel:
    """triton-riscv-opt must lower it too, as a user who debugs a kernel runs that."""
    if ttir not in _compiled:
        opt = [f"{sys.prefix}/bin/triton-riscv-opt", "--triton-riscv-pipeline=host"]
        assert "llvm.func" in subprocess.check_output(opt, input=ttir, text=True)
        _compiled[ttir] = triton_riscv.compile_ttir(ttir)
    return _compiled[ttir]


class Replayed:
    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return functools.partial(self._launch, grid)

    def _launch(self, grid: Any, /, *arguments: Any, **keywords: Any) -> None:
        launch = _pending.pop(0)
        assert launch["name"] == self.function.__name__
        bound = inspect.signature(self.function).bind(*arguments, **keywords)
        bound.apply_defaults()
        values = [functools.reduce(operator.getitem, at, bound.args) for at in launch["positions"]]
        _compile(launch["ttir"])[grid(bound.arguments) if callable(grid) else grid](*values)


# A kernel's body never runs as Python, so the language is needed only for annotations.
sys.modules["triton"] = _triton = MagicMock(["language"], name="triton")
sys.modules["triton.language"] = _triton.language
_triton.jit = Replayed
_triton.cdiv = lambda count, size: -(-count // size)
_triton.next_power_of_2 = lambda count: 1 << (count - 1).bit_length()


@pytest.fixture(autouse=True)
def replayed(request: pytest.FixtureRequest) -> Iterator[None]:
    _pending[:] = _recorded[request.node.nodeid]
    yield
    assert not _pending, "the test launched less than it did when it was recorded"


@pytest.fixture(autouse=True, scope="session")
def on_the_expected_cpu() -> Iterator[None]:
    """Nothing names the ISA, so this holds only if the backend detects it."""
    assert platform.machine() == "riscv64"
    yield
    uses_vectors = any("vsetvli" in kernel.asm["asm"] for kernel in _compiled.values())
    assert uses_vectors == (os.environ["EXPECTED_CPU"] == "vector")

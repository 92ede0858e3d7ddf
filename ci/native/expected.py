"""A pytest plugin that fails the run unless it is what it claims to be."""

import os
import platform
from collections.abc import Iterator
from typing import Any

import pytest
import triton
from triton._C import libtriton


@pytest.fixture(autouse=True, scope="session")
def on_the_expected_cpu() -> Iterator[None]:
    """Nothing names the ISA, so this holds only if the backend detects it."""
    assert platform.machine() == "riscv64"
    assert libtriton.__file__.endswith(".py"), "this is not the portable front end"
    uses_vectors = []
    load = triton.compiler.CompiledKernel.__init__

    def watched(kernel: Any, *arguments: Any) -> None:
        load(kernel, *arguments)
        uses_vectors.append("vsetvli" in kernel.asm["asm"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(triton.compiler.CompiledKernel, "__init__", watched)
        yield
    assert uses_vectors, "no kernel was compiled"
    assert any(uses_vectors) == (os.environ["EXPECTED_CPU"] == "vector")

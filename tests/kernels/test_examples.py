"""Each example checks its own result."""

import os
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.kernel

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "name", ["vector_add", "softmax", "layernorm", "matmul", "transformer_block"]
)
def test_example(name, monkeypatch, capsys):
    target = os.environ.get("TRITON_RISCV_TARGET", "native")
    monkeypatch.setenv("TRITON_RISCV_TARGET", target)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    arch = capsys.readouterr().out.partition("matches torch on ")[2]
    assert arch.startswith("rv64" if target == "qemu" else (os.uname().machine, "rv64"))

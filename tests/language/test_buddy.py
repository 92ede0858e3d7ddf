"""The hand-off to Buddy, with upstream's `mlir-opt` standing in for `buddy-opt`."""

import json
import os
import re
from pathlib import Path

import pytest

from language.generator.compare import compare
from language.generator.statements import build
from triton_riscv.tools import installed_tools

STAND_IN = Path(__file__).parents[2] / "native/test/Stock/Inputs/buddy-opt"
UPSTREAM = {"arith", "func", "linalg", "llvm", "math", "memref", "scf", "affine"}


@pytest.mark.parametrize("seed", range(4))
def test_kernels_survive_the_round_trip(seed, tmp_path, monkeypatch):
    tools, file = installed_tools(), tmp_path / "tools.json"
    file.write_text(json.dumps(tools.entries | {"buddy_opt": str(STAND_IN)}))
    monkeypatch.setenv("TRITON_RISCV_TOOLS", str(file))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tools.path("llvm_bin")), prepend=os.pathsep)
    monkeypatch.setenv("BUDDY_RECORD", str(tmp_path / "given"))
    compare(build(seed, range(4)), tmp_path / "kernel.py", ["buddy"])

    given = (tmp_path / "given.mlir").read_text()
    dialects = set(re.findall(r'^ +(?:%.*? = )?"(\w+)\.', given, re.M))
    assert {"linalg", "memref"} <= dialects <= UPSTREAM
    assert "tensor<" not in given

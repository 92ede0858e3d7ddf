import json
import subprocess
from pathlib import Path

import pytest
import triton
import triton.language as tl

from support.inspected import launch
from triton_riscv import CompileError
from triton_riscv.tools import installed_tools


@triton.jit
def foreign():
    tl.inline_asm_elementwise("mov.u32 $0, %laneid;", "=r", [], tl.int32, False, 1)


def replay(error):
    return subprocess.run(
        str(error).splitlines()[-1], shell=True, capture_output=True, text=True, cwd="/"
    )


def test_refusal_is_replayed_from_any_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "it's a $(cache)"))
    with pytest.raises(CompileError) as failure:
        foreign[(1,)]()
    cause = str(failure.value).splitlines()[0]
    assert cause.startswith(f"{__file__}:{foreign.fn.__code__.co_firstlineno + 2}:")
    again = replay(failure.value)
    assert again.returncode == 1 and again.stderr.splitlines()[0] == cause


def test_crash_leaves_its_input(monkeypatch, tmp_path):
    crashing = tmp_path / "crashing-compiler"
    crashing.write_text('#!/bin/sh\ngrep -q "tt.load" "$1" && kill -SEGV $$\n')
    crashing.chmod(0o755)
    tools = tmp_path / "tools.json"
    tools.write_text(json.dumps(installed_tools().entries | {"compile": str(crashing)}))
    monkeypatch.setenv("TRITON_RISCV_TOOLS", str(tools))
    with pytest.raises(CompileError, match="died of signal 11") as failure:
        launch()
    kept = Path(str(failure.value).partition("Reproducer: ")[2].splitlines()[0])
    assert "tt.func public @shift" in kept.read_text()
    assert replay(failure.value).returncode in (-11, 128 + 11)


def test_cause_survives_a_cache_that_cannot_take_the_reproducer(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "reproducers").touch()
    with pytest.raises(CompileError, match=r"(?s)inline assembly.*Cannot keep a reproducer"):
        foreign[(1,)]()

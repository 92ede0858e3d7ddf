import os
import re
import runpy
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import inspected
from support.children import script_command
from support.programs import need
from triton_riscv.compilation import pipeline
from triton_riscv.compilation.pipeline import STAGES
from triton_riscv.inspection.listing import Origin, listing
from triton_riscv.tools import installed_tools


@pytest.mark.parametrize("target", ["native", "qemu"])
@pytest.mark.parametrize("inside", [True, False], ids=["in the project", "from anywhere"])
def test_objdump_shows_the_python_source(target, inside, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_RISCV_TARGET", target)
    source = Path(shutil.copy(inspected.__file__, tmp_path))
    if inside:
        monkeypatch.setattr(pipeline, "project_folder", lambda: tmp_path)
    runpy.run_path(str(source))["launch"]()
    (library,) = tmp_path.glob("cache/*/shift.so")
    objdump = installed_tools().path("llvm_bin") / "llvm-objdump"
    folder, name = (tmp_path, source.name) if inside else ("/", source)
    shown = subprocess.check_output([objdump, "-dlS", library], text=True, cwd=folder)
    place = re.escape(f"; {name}:{inspected.ADD_LINE}")
    assert re.search(rf"{place}\n; +y = x \+ 1234\n[^;]*add", shown)


def test_every_stage_is_linked_to_the_source(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_TARGET", "qemu")
    texts = inspected.launch()[1].asm
    addition = Origin(inspected.__file__, inspected.ADD_LINE)
    for stage in STAGES:
        lines = listing(stage, texts[stage])
        assert any("add" in line.text for line in lines if line.origin == addition), stage
        assert not any(re.search(r"loc\(|!dbg|\.loc|DW_", line.text) for line in lines), stage


def test_line_info_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("TRITON_DISABLE_LINE_INFO", "1")
    added, compiled = inspected.launch()
    assert added == 1234 and ".loc" not in compiled.asm["asm"]


def test_gdb_stops_at_a_python_line_through_qemus_stub(tmp_path):
    gdb = need("gdb-multiarch")
    shutil.copy(inspected.__file__, tmp_path)
    command = script_command(tmp_path, "import inspected; inspected.launch()")
    variables = {"QEMU_GDB": "./stub", "TRITON_RISCV_TARGET": "qemu", "TRITON_RISCV_THREADS": "1"}
    script = subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path)
    try:
        while not (tmp_path / "stub").exists() and script.poll() is None:
            time.sleep(0.1)
        steps = [
            *("set breakpoint pending on", "set debuginfod enabled off", "target remote ./stub"),
            "handle SIGSEGV nostop noprint pass",
            *(f"break inspected.py:{inspected.ADD_LINE}", "continue", "delete", "continue"),
        ]
        arguments = [gdb, "-nx", "-batch", *(f"-ex={step}" for step in steps)]
        shown = subprocess.check_output(arguments, text=True, cwd=tmp_path, timeout=300)
        assert re.search(rf"shift_programs \(\) at .*\n{inspected.ADD_LINE}\s+y = x \+ 1234", shown)
        assert script.wait(60) == 0
    finally:
        script.kill()

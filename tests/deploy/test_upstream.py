"""The rest of what RuyiAI's triton-riscv offers in its module `riscv`."""

import subprocess
import sys
from pathlib import Path

import pytest
import triton
import triton.language as tl
from triton.backends import riscv
from triton.backends.triton_shared import riscv as older

from triton_riscv import InputError
from triton_riscv.commands.compile import main as compile_library

pytestmark = pytest.mark.usefixtures("pinned_tools")


@triton.jit
def fill(out, value, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), value)


ARGUMENTS = {"out": [0, 0, 0, 0], "value": 7}
PROGRAM = r"""
#include "fill.h"
#include <stdio.h>

int main(int argc, char **argv) {
  int32_t out[fill_BLOCK];
  fill_launch(1, 1, 1, out, VALUE);
  printf("%d %s\n", out[3], argv[argc - 1]);
  return argc - 1;
}
"""


def test_both_paths_have_the_same_names():
    assert all(getattr(riscv, name) is getattr(older, name) for name in older.__all__)


def test_a_source_keeps_its_types_and_constants():
    options = {"constexprs": {"BLOCK": 4}, "signature": {"out": "*i16"}}
    source = riscv.make_standalone_source(fill, ARGUMENTS, **options)
    assert source.signature == {"out": "*i16", "value": "i32", "BLOCK": "constexpr"}
    run = riscv.compile_and_run(source, ARGUMENTS, (1,), "a.elf", expected={"out": [7] * 4})
    assert run.stdout == "PASS\n" and run.outputs["out"].dtype == "int16"
    elf = riscv.compile_to_elf(source, ARGUMENTS, (1,), "b.elf", expected={"out": [8] * 4})
    assert "verification failed: out[0]" in riscv.run_qemu(elf, check=False).stderr
    with pytest.raises(InputError, match="use compile_kernel_to_elf"):
        riscv.compile_to_elf(fill, ARGUMENTS, (1,), "c.elf")


def test_link_and_run():
    def module(name, *arguments):
        command = [sys.executable, "-m", f"triton.backends.{name}", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    Path("main.c").write_text(PROGRAM)
    assert compile_library([f"{__file__}:fill", "-s", "*i32, i32, 4"]) == 0
    inputs = ["--object", "libfill.a", "--runner", "main.c", "--link-arg=-DVALUE=7"]
    linked = module("triton_shared.riscv", "link", *inputs, "--dynamic", "-o", "out/program")
    assert (linked.returncode, linked.stderr) == (0, "")
    done = module("riscv", "run", "--qemu-cpu", "max", "out/program", "one", "--two")
    assert (done.returncode, done.stdout) == (2, "7 --two\n")
    assert riscv.link_elf(["libfill.a"], ["main.c"], "static", extra_args=["-DVALUE=8"]).exists()
    assert riscv.run_qemu("static").stdout.startswith("8 ")


def test_link_refuses_what_would_go_wrong():
    Path("main.c").write_text(PROGRAM)
    with pytest.raises(FileNotFoundError, match=r"missing\.o"):
        riscv.link_elf(["missing.o"], ["main.c"], "program")
    with pytest.raises(InputError, match="objects must be a list"):
        riscv.link_elf("main.c", ["main.c"], "program")
    with pytest.raises(InputError, match=r"would overwrite main\.c"):
        riscv.link_elf(["main.c"], ["main.c"], "main.c")

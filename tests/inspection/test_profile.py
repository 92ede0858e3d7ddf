import json
from pathlib import Path

import pytest

from support.add import new_add_kernel
from support.programs import need
from triton_riscv import compile_kernel_to_elf
from triton_riscv.inspection.costs import Cost, read_costs
from triton_riscv.tools import installed_tools

SCRIPT = """\
import sys

import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


@triton.jit
def root(x_ptr, y_ptr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets)
    y = tl.sqrt_rn(tl.load(y_ptr + offsets))
    tl.store(y_ptr + offsets, x + y)


@triton.jit
def report(x_ptr):
    x = tl.load(x_ptr)
    tl.device_print("first", x)


x, y = (from_numpy(np.ones(4096, np.float32)) for _ in range(2))
for _ in range(int(sys.argv[1])):
    root[(4,)](x, y, BLOCK=1024)
report[(1,)](x)
sys.exit(int(sys.argv[2]))
"""
ROOT_LINE, PRINT_LINE = 14, 21


@pytest.fixture
def script(tmp_path, monkeypatch):
    need("qemu_plugins")
    folder = tmp_path / "a, b größe"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(folder / "cache"))
    (folder / "script.py").write_text(SCRIPT)
    return folder / "script.py"


def test_counts_by_kernel_and_line(command, script):
    def profile(launches, vlen):
        done = command("profile", "--json", script, launches, 0, TRITON_RISCV_VLEN=str(vlen))
        assert done.returncode == 0, done.stderr
        return {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}

    def line(kernel, number):
        (found,) = (line for line in kernel["lines"] if line["line"] == number)
        assert Path(found["file"]) == script
        return found

    once, thrice, narrow = profile(1, 256), profile(3, 256), profile(1, 128)
    assert thrice["root"]["beats"] == 3 * once["root"]["beats"]
    assert once["root"]["beats"] == sum(line["beats"] for line in once["root"]["lines"])
    # Eight beats for the roots of each register of eight lanes, and one to load it.
    assert line(once["root"], ROOT_LINE)["vector_beats"] == pytest.approx(9 * 512, rel=0.03)
    assert line(narrow["root"], ROOT_LINE)["vector_beats"] == pytest.approx(9216, rel=0.03)
    # Two arrays of 256 lines, give or take their alignment. Only the first launch finds L2 cold.
    assert line(once["root"], ROOT_LINE)["l1_misses"] == pytest.approx(256, abs=2)
    assert 512 <= once["root"]["l2_misses"] <= thrice["root"]["l2_misses"] < 560
    # The C library's work counts on the line that called it.
    assert line(once["report"], PRINT_LINE)["instructions"] > 500
    assert once["report"]["vector_share"] < 0.05 < 0.2 < once["root"]["vector_share"]


def test_table_is_shown_also_when_the_script_fails(command, script):
    done = command("profile", "--no-misses", script, 1, 3)
    assert "misses" not in done.stdout
    assert done.returncode == 3 and "ended with status 3" in done.stderr
    assert "instructions" in done.stdout and "vector share" in done.stdout
    assert f"script.py:{ROOT_LINE}  y = tl.sqrt_rn(tl.load(y_ptr + offsets))" in done.stdout


def test_records_open_with_and_without_misses():
    (kernel,) = read_costs(b"16 1 2 3 4 /no 5/k.0.so\n20 1 2 3 4 5 6 /no 5/k.0.so\n")
    assert (kernel.variants, kernel.total) == (1, Cost(2, 4, 6, 8, 5, 6))


def test_missing_plugin_support_says_what_to_install(command, tmp_path):
    tools = tmp_path / "tools.json"
    tools.write_text(json.dumps(installed_tools().entries | {"qemu_plugins": None}))
    done = command("profile", __file__, TRITON_RISCV_TOOLS=str(tools))
    assert done.returncode == 1 and "--with qemu-plugins" in done.stderr


def test_missing_script_is_named(command):
    done = command("profile", "absent.py")
    assert done.returncode == 1 and "absent.py is not a file" in done.stderr


def test_cycles_by_line_and_what_bounds_each_loop(command, script):
    def profiled(mcpu):
        done = command("profile", "--json", "--mcpu", mcpu, script, 20, 0)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        (kernel,) = (kernel for kernel in report["kernels"] if kernel["name"] == "root")
        assert kernel["cycles"] == sum(line["cycles"] for line in kernel["lines"])
        assert kernel["cycles"] == sum(kernel["cycles_by_bound"].values())
        return report, kernel

    report, kernel = profiled("spacemit-x60")
    assert (report["mcpu"], report["vlen"]) == ("spacemit-x60", 256)
    # The published 273 cycles for eight registers. Where the arrays lie decides how many of
    # those overlap a miss, and are charged to that.
    bounds = kernel["cycles_by_bound"]
    assert bounds["other_vector"] + bounds["l2"] == pytest.approx(20 * 64 * 273, rel=0.07)
    assert bounds["other_vector"] > 5 * bounds["l2"]
    assert max(kernel["loops"], key=lambda loop: loop["cycles"])["bound"] == "other_vector"
    report, other = profiled(" SpacemiT-A100")
    assert report["vlen"] == 1024 and other["cycles"] != kernel["cycles"]
    text = command("profile", "--mcpu=spacemit-x60", script, 1, 0).stdout
    assert "Cycles are modelled, for spacemit-x60" in text and "cycles a turn" in text


def test_a_program_is_profiled_by_function(command, script):
    arguments = {"a": [1.0] * 999, "b": [1.0] * 999, "out": [0.0] * 999, "n": 999}
    elf = script.with_name("add[1].elf")
    compile_kernel_to_elf(new_add_kernel(), arguments, 1, elf, constexprs={"BLOCK": 1024})
    done = command("profile", "--json", "--mcpu=spacemit-x60", elf, "--repeat=50")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    most = max(report["kernels"], key=lambda function: function["vector_beats"])
    assert any(line["file"].endswith("add.py") for line in most["lines"] if line["file"])
    assert 50 * 999 / 8 * 3 * 2 < most["cycles"] < report["elapsed_cycles"]


def test_a_core_without_a_description_is_refused(command):
    done = command("profile", "--mcpu=sifive-u74", __file__)
    assert done.returncode == 1 and "no description of the core 'sifive-u74'" in done.stderr
    assert "spacemit-x60" in done.stderr

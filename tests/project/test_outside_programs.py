"""support/programs.py, through real runs of pytest on a machine that has few programs."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.manual import ROOT
from support.programs import EVERYWHERE

TESTS = """
import subprocess
import pytest
from support.programs import need

@pytest.fixture
def shell():
    return need("fish")

@pytest.mark.parametrize("case", [1, 2])
def test_by_fixture(shell, case): ...

def test_forbidden():
    need("unshare")

def test_declared():
    assert need("distcc").endswith("/distcc")
    subprocess.run(["sh", "-c", "distcc"], check=True)

def test_undeclared():
    subprocess.run(["sh", "-c", "distcc"], check=True)

def test_skipped_for_another_reason():
    pytest.skip("not today")
"""


@pytest.fixture
def run_tests(tmp_path):
    """The machine has distcc, an unshare that is refused, and no fish."""
    (tmp_path / "test_some.py").write_text(TESTS)
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to(shutil.which("sh"))
    for name, status in {"distcc": 0, "unshare": 1}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nexit {status}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(*flags, ci):
        env = os.environ | {"PATH": str(tmp_path / "bin"), "CI": ci, "COLUMNS": "200"}
        env["PYTHONPATH"] = str(ROOT / "tests")
        command = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path}/temporary", *flags]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("flags", "ci"), [([], ""), (["--numprocesses=2"], "false")])
def test_the_run_ends_with_what_was_left_out_and_how_to_get_it(run_tests, flags, ci):
    done = run_tests(*flags, ci=ci)
    assert done.returncode == 0, done.stdout
    title, fish, fish_tests, unshare, unshare_tests, totals = done.stdout.splitlines()[-6:]
    assert "left out" in title and "2 passed, 4 skipped" in totals
    assert fish.startswith("needs fish") and fish.endswith("apt install fish")
    assert fish_tests == "    test_some.py::test_by_fixture (2 cases)"
    assert unshare.startswith("needs unshare") and "user namespaces" in unshare
    assert unshare_tests == "    test_some.py::test_forbidden"


def test_in_ci_a_missing_program_and_an_undeclared_one_fail(run_tests):
    done = run_tests(ci="true")
    failed = set(re.findall(r"(?m)^(?:FAILED|ERROR) test_some.py::(\w+)", done.stdout))
    assert failed == {"test_by_fixture", "test_forbidden", "test_undeclared"}, done.stdout
    assert done.returncode == 1 and "apt install fish" in done.stdout


def started_by_lit(text):
    script = "\n".join(re.findall(r"(?:RUN:|DEFINE: %\{[\w-]+\} =)(.*)", text))
    script = re.sub(r"""\\\n|'[^'\n]*'|"[^"\n]*\"""", " ", script)
    return set(re.findall(r"(?m)(?:^|\||&&|;) *(?:(?:not|env|\w+=\S*) +)*([^\s|]+)", script))


def test_lit_tests_start_only_what_every_machine_has():
    assert started_by_lit("RUN: a 'x|y' \\\nRUN: -b | not c && env D=1 e") == {"a", "c", "e"}
    built_into_lit = {"cd", "diff"}
    ours = re.compile(r"%\{.*|triton-riscv-.*|llvm-.*|mlir-.*|FileCheck|split-file|count")
    for path in filter(os.path.isfile, (ROOT / "native/test").rglob("*")):
        others = started_by_lit(path.read_text("utf-8", "replace")) - built_into_lit
        assert not {name for name in others if not ours.fullmatch(name)} - set(EVERYWHERE), path

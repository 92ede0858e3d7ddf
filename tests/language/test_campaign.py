"""The generator notices what goes wrong, and its command goes on after it."""

import ctypes
import json
import mmap
import signal
import subprocess
import sys

import numpy as np
import pytest

from language.generator.compare import WrongResultError, check
from language.generator.guards import Guarded
from language.generator.twins import Leeway
from support.campaigns import TESTS, run_campaign
from triton_riscv.tools import installed_tools


@pytest.fixture
def first_compile(tmp_path, monkeypatch):
    """Puts shell commands before the compiler's first run."""

    def sabotage(commands):
        tools, script, file = installed_tools(), tmp_path / "compile", tmp_path / "tools.json"
        script.write_text(
            f'#!/bin/sh\nif mkdir "$0.ran" 2>/dev/null; then {commands}; fi\n'
            f'exec "{tools.path("compile")}" "$@"\n'
        )
        script.chmod(0o755)
        file.write_text(json.dumps(tools.entries | {"compile": str(script)}))
        monkeypatch.setenv("TRITON_RISCV_TOOLS", str(file))

    return sabotage


@pytest.mark.parametrize(
    "commands, kind",
    [
        ('sed -i /tt.store/d "$1"', "wrong"),
        ("exit 1", "error"),
        ("kill -SEGV $PPID", "crashed"),
        ("exec sleep 600", "hung"),
    ],
)
def test_a_failing_kernel_is_kept_and_the_rest_run(first_compile, tmp_path, commands, kind):
    first_compile(commands)
    arguments = ("--first=1", "--count=2", *["--timeout=8"] * (kind == "hung"))
    done = run_campaign(tmp_path, *arguments)
    assert done.returncode == 1 and f"2 of 2 kernels: 1 {kind}, 1 passed;" in done.stdout
    (kept,) = tmp_path.glob("*/seed_*.py")
    assert kept.name == "seed_1.py" and kept.read_text().startswith(f"# {kind}: ")


def test_a_run_resumes_but_a_named_seed_runs_again(first_compile, tmp_path):
    first_compile("exit 1")
    run_campaign(tmp_path, "--first=1", "--count=1")
    assert (
        "2 of 2 kernels: 1 error, 1 passed"
        in run_campaign(tmp_path, "--first=1", "--count=2").stdout
    )
    named = run_campaign(tmp_path, "--seed=1")
    assert named.returncode == 0 and "def kernel(" in named.stdout


def test_zeros_differ_unless_an_extreme_met_both():
    actual, expected = np.array([-np.nan, -0.0]), np.array([np.nan, 0.0])
    with pytest.raises(WrongResultError, match=r"at \[1\]"):
        check(actual, expected, False, "x")
    leeway = Leeway(None)
    leeway.extreme(np.fmax, expected, expected)
    assert not leeway.zero_signs
    leeway.extreme(np.fmax, actual, expected)
    check(actual, expected, leeway.zero_signs, "x")


@pytest.mark.parametrize("first, right", [(True, [1]), (False, [1, 3])])
def test_only_right_places_of_an_extreme_are_followed(first, right):
    row, leeway = np.array([np.nan, -0.0, -1, 0.0]), Leeway(None)
    answers = range(-1, 5)
    followed = [leeway.place_of_extreme(np.fmax, row, 0, first, np.array(i)) for i in answers]
    assert [i for i, place in zip(answers, followed) if place == i] == right


@pytest.mark.parametrize("fenced_at_end, stray", [(True, -1), (False, 3)])
def test_a_store_next_to_a_tensor_shows(fenced_at_end, stray):
    guarded = Guarded(np.ones(3, np.int8), fenced_at_end)
    assert guarded.is_intact()
    ctypes.memset(guarded.array.ctypes.data + stray, 0, 1)
    assert not guarded.is_intact()


@pytest.mark.parametrize("fenced_at_end, stray", [(True, 3), (False, -1), (True, -mmap.PAGESIZE)])
def test_a_load_from_a_fence_crashes(fenced_at_end, stray):
    script = f"""
import ctypes, numpy, language.generator.guards as guards
guarded = guards.Guarded(numpy.ones(3, numpy.int8), {fenced_at_end})
ctypes.string_at(guarded.array.ctypes.data + {stray}, 1)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=TESTS).returncode == -signal.SIGSEGV

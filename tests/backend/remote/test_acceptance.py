"""The kernel tests and the benchmark, unchanged, with a board as the target."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.add import launch_add
from support.sshd import use_real_ssh
from triton_riscv import SettingError

KERNELS = Path(__file__).parents[2] / "kernels"


def passes(*arguments):
    command = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider", *arguments]
    variables = os.environ | {"CI": ""}  # or it would take the programs declared here off its PATH
    done = subprocess.run(command, cwd=KERNELS, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr


@pytest.mark.usefixtures("use_ssh")
def test_some_through_a_real_sshd(tmp_path, monkeypatch):
    use_real_ssh(tmp_path / "first", monkeypatch, key="stranger")
    with pytest.raises(SettingError, match=r"(?s)cannot log in to \S+@board.*Permission denied"):
        launch_add()
    use_real_ssh(tmp_path / "second", monkeypatch)
    chosen = "pointers_to or not_arguments or guard_page or host_descriptor or do_bench or restores"
    passes("test_memory.py", "test_runtime.py", "-k", chosen)


def test_the_benchmark_times_a_case_on_the_board(board, tmp_path):
    command = [sys.executable, "-m", "bench", "yardstick", "add:5000:1024", "--output", tmp_path]
    done = subprocess.run(command, cwd=KERNELS.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"wall time on one thread, over C \(intrinsics\)", done.stdout)
    assert re.search(r"add:5000:1024( +[\d,.]+){3}\n", done.stdout)
    assert json.loads((tmp_path / "results.json").read_bytes())["board"] == "board"


@pytest.mark.slow
def test_all_on_the_stand_in(board):
    passes(".")

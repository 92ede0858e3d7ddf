"""`triton-riscv python`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON = [Path(sys.executable).with_name("triton-riscv"), "python"]


def run(*command, **variables):
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("which", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_tests_written_for_a_gpu_pass(which):
    tests = Path(__file__).with_name("written_for_cuda.py")
    done = run(*PYTHON, "-m", "pytest", "-q", "-m", which, tests)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr


def test_it_is_python_and_imports_nothing_early(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    code = "import sys; print(sys.argv[1:], {'torch', 'triton'} & set(sys.modules)); sys.exit(3)"
    done = run(*PYTHON, "-u", "-c", code, "-I", "a b", PYTHONPATH=str(tmp_path))
    assert (done.returncode, done.stdout) == (3, "mine\nmine\n['-I', 'a b'] set()\n")


@pytest.mark.parametrize("flag", ["-I", "-uE", "-S"])
def test_a_flag_that_would_turn_it_off_is_refused(flag):
    done = run(*PYTHON, flag, "-c", "pass")
    assert done.returncode == 1 and f"with -{flag[-1]}," in done.stderr


def test_plain_python_is_left_alone():
    import torch

    assert not torch.cuda.is_available()
    refusal = (RuntimeError, "NVIDIA") if torch.version.cuda else (AssertionError, "CUDA")
    with pytest.raises(refusal[0], match=refusal[1]):
        torch.zeros(1, device="cuda")

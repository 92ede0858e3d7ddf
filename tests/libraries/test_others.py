"""Published kernel libraries, unpatched, under `triton-riscv python`. See docs/libraries.md."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.kernel]

FOLDER = Path(__file__).with_name("others")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, "-r", FOLDER / "requirements.txt"], check=True)
    return folder


@pytest.mark.parametrize("cases", sorted(FOLDER.glob("*_cases.py")), ids=lambda path: path.stem)
def test_a_library(installed, cases):
    command = [Path(sys.executable).with_name("triton-riscv"), "python", "-m", "pytest", cases]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(installed)}, check=True)

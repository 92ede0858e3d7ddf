"""Changes the pin as a user would, bootstraps another environment, and tests kernels in it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_triton_3_8_with_block_pointers(tmp_path):
    manifest, environment = tmp_path / "toolchain.yaml", tmp_path / "venv"
    pins = (ROOT / "toolchain.yaml").read_text()
    manifest.write_text(re.sub(r"(\n  triton:\n    version:) \S+", r"\1 3.8.0", pins))
    shutil.copy(ROOT / "toolchain.lock", tmp_path)
    variables = {**os.environ, "TRITON_VENV": str(environment)}
    variables.pop("TRITON_RISCV_TOOLS", None)

    for command in "lock", "bootstrap":
        arguments = ["-m", "triton_riscv_bootstrap", command, "--manifest", manifest]
        subprocess.run([sys.executable, *arguments], env=variables, check=True)
    tests = ["backend/block_pointers.py", "backend/test_launch.py", "kernels"]
    pytest_command = [environment / "bin/python", "-m", "pytest", *tests]
    subprocess.run(pytest_command, cwd=ROOT / "tests", env=variables, check=True)

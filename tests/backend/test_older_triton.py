"""Changes the pin as a user would, bootstraps another environment, and tests kernels in it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_triton_3_8_with_block_pointers(tmp_path):
    import yaml  # the bootstrapper's dependency, which no other backend test needs

    manifest, environment = tmp_path / "toolchain.yaml", tmp_path / "venv"
    pins = yaml.safe_load((ROOT / "toolchain.yaml").read_text())
    # Only the wheel: the source's digest is that of another release.
    wheel = pins["components"]["triton"]["prebuilt"]
    pins["components"]["triton"] = {"version": "3.8.0", "prebuilt": wheel}
    del pins["components"]["llvm-triton"]  # which only that source needs
    manifest.write_text(yaml.safe_dump(pins, sort_keys=False))
    shutil.copy(ROOT / "toolchain.lock", tmp_path)
    variables = {**os.environ, "TRITON_VENV": str(environment)}
    variables.pop("TRITON_RISCV_TOOLS", None)

    for command in "lock", "bootstrap":
        arguments = ["-m", "triton_riscv_bootstrap", command, "--manifest", manifest]
        subprocess.run([sys.executable, *arguments], env=variables, check=True)
    tests = ["backend/compat/test_block_pointers.py", "backend/launch/test_launch.py", "kernels"]
    tests += ["language/test_carried_values.py"]
    tests += ["-k", "not test_atomic_load_store_and_poll"]  # tl.atomic_poll is new in 3.9
    pytest_command = [environment / "bin/python", "-m", "pytest", *tests]
    subprocess.run(pytest_command, cwd=ROOT / "tests", env=variables, check=True)

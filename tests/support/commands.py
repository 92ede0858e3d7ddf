"""Runs commands as a user would, away from the environment that the tests run in."""

import os
import subprocess
import sys

BOOTSTRAPPER = (sys.executable, "-m", "triton_riscv_bootstrap")


def run(*argv, cwd, **variables):
    ours = ("TRITON_VENV", "TRITON_RISCV_TOOLS", "TRITON_RISCV_TARGET", "CONDA_PREFIX")
    env = {name: value for name, value in os.environ.items() if name not in ours}
    env |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

"""Runs the kernel generator's command."""

import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def run_campaign(output, *arguments):
    command = [sys.executable, "-m", "language.generator", f"--output={output}", *arguments]
    return subprocess.run(command, cwd=TESTS, stdout=subprocess.PIPE, text=True)

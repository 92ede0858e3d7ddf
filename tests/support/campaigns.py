"""Runs a generator's command."""

import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def run_campaign(output, *arguments, package="language.generator"):
    command = [sys.executable, "-m", package, f"--output={output}", *arguments]
    return subprocess.run(command, cwd=TESTS, stdout=subprocess.PIPE, text=True)

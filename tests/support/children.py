"""Runs Python code in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = Path(__file__).parents[1]


def script_command(folder, code):
    script = Path(folder, "script.py")  # Triton wants a kernel's source in a file
    script.write_text(f"import sys; sys.path.append({str(TESTS)!r})\n" + textwrap.dedent(code))
    return [sys.executable, str(script)]


def run_script(folder, code, **variables):
    """Returns the finished process, which must have succeeded."""
    child = subprocess.run(
        script_command(folder, code),
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert child.returncode == 0, child.stderr
    return child

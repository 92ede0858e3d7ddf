"""`triton-riscv python`: Python, with CUDA tensors on the CPU."""

import os
import re
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ..errors import TritonRiscvError
from ..settings import current_settings

_STARTUP = Path(__file__).parents[1] / "compat/cuda/startup"
_HELP = """\
usage: triton-riscv python [OPTION...] [SCRIPT.py | -m MODULE | -c CODE] [ARGUMENT...]

Run Python so that code which asks for CUDA gets the CPU, and its kernels run on the target of
TRITON_RISCV_TARGET. The options are Python's own, except -E, -I and -S."""


def main(argv: Sequence[str]) -> int:
    if argv[:1] in (["-h"], ["--help"]):
        print(_HELP)
        return 0
    for word in takewhile(lambda word: word.startswith("-") and word not in ("-m", "-c"), argv):
        if flag := re.match(r"-[bBdiOPqsuvx]*([EIS])", word):
            sys.exit(f"error: with -{flag[1]}, Python leaves out what stands in for CUDA")
    try:
        current_settings()
    except TritonRiscvError as error:
        sys.exit(f"error: {error}")
    paths = filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])
    variables = {"PYTHONPATH": os.pathsep.join(paths), "TRITON_DEFAULT_BACKEND": "cpu"}
    os.execve(sys.executable, [sys.executable, *argv], os.environ | variables)

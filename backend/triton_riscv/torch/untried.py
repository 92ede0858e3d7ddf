"""Lets a torch that we have not tested prove itself, in a process of its own."""

import hashlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from triton.runtime.cache import get_cache_manager

from ..errors import SettingError
from ..system import programs
from ..tools import installed_tools

_PASSED = "self-test.passed"
_IS_THE_SELF_TEST = "_triton_riscv_self_test"
_START = f"""
import os, runpy, sys
sys.path[:], sys.{_IS_THE_SELF_TEST} = sys.argv[1:], True
for name in [*os.environ]:  # the verdict is kept, so it must not depend on this run's settings
    if name.startswith("TRITON_RISCV_") and name != "TRITON_RISCV_TOOLS":
        del os.environ[name]
runpy.run_module("triton_riscv.commands.torch_self_test", run_name="__main__")
"""


def check_untried_torch(tested: Sequence[str]) -> None:
    """Returns if the self-test passes, now or earlier with this torch and this backend."""
    cache = get_cache_manager(_key())
    if hasattr(sys, _IS_THE_SELF_TEST) or cache.get_file(_PASSED):
        return
    untried = f"torch {torch.__version__} is not one that was tested ({', '.join(tested)})"
    print(f"triton_riscv: {untried}; running a self-test, once", file=sys.stderr, flush=True)
    done = programs.run([sys.executable, "-c", _START, *map(os.fspath, sys.path)], check=False)
    if done.returncode:
        cause = done.stdout.strip() or done.stderr.strip()[-1000:]
        raise SettingError(
            f"{untried}, and it fails the self-test of models:\n{cause}\n"
            "Kernels still work with it. For models, install a tested one."
        )
    cache.put("", _PASSED, binary=False)


def _key() -> str:
    build = [torch.__version__, torch.version.git_version, torch.__file__]
    digest = hashlib.sha256(repr([build, installed_tools().fingerprint()]).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()

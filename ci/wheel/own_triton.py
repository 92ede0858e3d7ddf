"""The tools of triton-riscv's wheel. Python imports this at start, to find the Triton among them.

That Triton is on no import path, so pip neither sees nor touches it when it installs PyPI's.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class _OwnTriton:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "triton":
            return None
        choice = os.environ.get("TRITON_RISCV_TRITON", "").strip().lower() or "own"
        if choice not in ("own", "system"):
            raise ImportError(f"TRITON_RISCV_TRITON is {choice!r}, but must be own or system")
        is_bootstrapped = os.path.exists(f"{sys.prefix}/share/triton-riscv/tools.json")
        if choice == "system" or is_bootstrapped:
            return None
        return PathFinder.find_spec(name, [os.path.join(os.path.dirname(__file__), "python")])


sys.meta_path.insert(0, _OwnTriton)

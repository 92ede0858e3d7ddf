"""Programs, settings and clocks, as the benchmarks use them."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from triton_riscv.compilation.target import HOST_IS_RISCV
from triton_riscv.tools import installed_tools

from .results import BenchError

VLEN = 256


def execute(*command: object, text: str = "") -> str:
    words = list(map(str, command))
    done = subprocess.run(words, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(
            f"{shlex.join(words)} exited with {done.returncode}\n{done.stderr[-4000:]}"
        )
    return done.stdout


def llvm(program: str) -> Path:
    return installed_tools().path("llvm_bin") / program


@contextmanager
def settings(**values: object) -> Iterator[None]:
    """Sets TRITON_RISCV_* variables, named by their ends in lower case."""
    variables = {f"TRITON_RISCV_{name.upper()}": str(value) for name, value in values.items()}
    with patch.dict(os.environ, variables):
        yield


@contextmanager
def riscv_code() -> Iterator[None]:
    """Kernels are RISC-V code on one thread: emulated, unless this is a RISC-V machine."""
    with settings(target="native" if HOST_IS_RISCV else "qemu", vlen=VLEN, qemu_cpu="", threads=1):
        yield


def shortest_seconds(
    *actions: Callable[[], object], seconds: float, rounds: int = 3
) -> list[float]:
    """The best time of each action. They take turns, so that all meet the same disturbances."""
    best = [float("inf")] * len(actions)
    for _ in range(rounds):
        for index, action in enumerate(actions):
            start = time.perf_counter()
            deadline = start + seconds / rounds / len(actions)
            while True:
                action()
                end = time.perf_counter()
                best[index], start = min(best[index], end - start), end
                if end >= deadline:
                    break
    return best

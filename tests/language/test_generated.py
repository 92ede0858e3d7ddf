"""Seeded random kernels leave the same memory as their twins in NumPy.

GENERATED_KERNELS sets how many to try, and GENERATED_SEED the first.
"""

import os

import pytest

from support.campaigns import run_campaign

pytestmark = pytest.mark.kernel

EMULATED = os.environ.get("TRITON_RISCV_TARGET") == "qemu"
FIRST = int(os.environ.get("GENERATED_SEED", "0"))
END = FIRST + int(os.environ.get("GENERATED_KERNELS", "200" if EMULATED else "300"))
BATCH = 25
VECTOR_LENGTHS = ("128", "256", "512", "1024")


@pytest.mark.parametrize("first", range(FIRST, END, BATCH))
def test_generated_kernels(first, tmp_path, monkeypatch):
    if "TRITON_RISCV_VLEN" not in os.environ:
        monkeypatch.setenv("TRITON_RISCV_VLEN", VECTOR_LENGTHS[first // BATCH % 4])
    count, lowerings = min(BATCH, END - first), ["vector"] if EMULATED else ["vector", "scalar"]
    done = run_campaign(tmp_path, f"--first={first}", f"--count={count}", "--lowerings", *lowerings)
    assert done.returncode == 0 and f": {count} passed" in done.stdout, done.stdout

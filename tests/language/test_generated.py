"""Random kernels give the same memory under `vector`, under `scalar` and in NumPy.

GENERATED_KERNELS sets how many different kernels to try, and GENERATED_SEED which.
"""

import os

import pytest
from hypothesis import HealthCheck, assume, given, note, seed, settings
from hypothesis import strategies as st

from language.generator.compare import compare
from language.generator.statements import build

pytestmark = pytest.mark.kernel

KERNELS = int(os.environ.get("GENERATED_KERNELS", "25"))
SEEDS = st.integers(0, 2**32)


def test_generated_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    passed = set()

    @seed(int(os.environ.get("GENERATED_SEED", "0")))
    @settings(
        max_examples=KERNELS,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(SEEDS, st.lists(SEEDS, min_size=1, max_size=5, unique=True))
    def agree(kernel_seed, statement_seeds):
        program = build(kernel_seed, statement_seeds)
        source = program.source()
        assume(source not in passed)
        note(source)
        path = tmp_path / f"kernel_{hash(source) % 2**64:x}.py"
        compare(program, path)
        passed.add(source)

    agree()
    assert len(passed) >= KERNELS

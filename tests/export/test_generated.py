"""Seeded random modules give what eager torch gives, compiled and exported, over several calls."""

import pytest

from support.campaigns import run_campaign


@pytest.mark.parametrize(
    ("first", "count"),
    [(0, 10), pytest.param(10, 200, marks=pytest.mark.slow)],
)
def test_generated_modules(first, count, tmp_path):
    done = run_campaign(
        tmp_path, f"--first={first}", f"--count={count}", package="export.generator"
    )
    assert done.returncode == 0 and f": {count} passed" in done.stdout, done.stdout

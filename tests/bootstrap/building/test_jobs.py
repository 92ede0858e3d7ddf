import pytest

from support.repositories import write_files
from triton_riscv_bootstrap.building.jobs import GIB, Jobs, Machine


@pytest.mark.parametrize(
    "cores, gib, requested, expected",
    [
        (8, 7.6, None, Jobs(4, 1)),
        (4, 0.9, None, Jobs(1, 1)),
        (2, 64, None, Jobs(2, 2)),
        (64, 125, None, Jobs(62, 8)),
        (4, 7.6, 40, Jobs(40, 1)),
        (64, 125, 1, Jobs(1, 1)),
    ],
)
def test_jobs_follow_cores_and_memory(cores, gib, requested, expected):
    assert Jobs.fitting(Machine(cores, int(gib * GIB)), requested) == expected


def test_a_container_s_limits_count(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    (tmp_path / "memory.max").write_text(f"{GIB // 4}\n")
    assert Machine.detect(tmp_path) == Machine(1, GIB // 4)
    (tmp_path / "memory.max").write_text("max\n")
    assert Machine.detect(tmp_path).memory > GIB // 4


def test_the_limits_of_version_1_count(tmp_path):
    files = {"cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000"}
    write_files(tmp_path, files | {"memory.limit_in_bytes": f"{GIB // 4}"})
    assert Machine.detect(tmp_path) == Machine(1, GIB // 4)

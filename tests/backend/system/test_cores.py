"""The usable cores, under the quotas of control groups. The groups are folders of plain files."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.add import new_add_kernel
from support.programs import need
from support.repositories import write_files
from triton_riscv import RiscvToolchain, compile_kernel_to_elf
from triton_riscv.system.runtime import runtime

NO_LIMIT = 2**31 - 1
V2 = "42 36 0:38 {root} {top}/v2 rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "39 36 0:35 / {top}/cpuset rw - cgroup cgroup rw,cpuset\n"
    "37 36 0:33 {root} {top}/v1 rw - cgroup cgroup rw,cpu,cpuacct\n"
)


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    "groups, mounts, root, files, cores",
    [
        ("0::/\n", V2, "/", {"v2/cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", V2, "/", {"v2/cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", V2, "/", {"v2/cpu.max": "1000 100000\n"}, 1),
        ("0::/\n", V2, "/", {"v2/cpu.max": "max 100000\n"}, NO_LIMIT),
        ("0::/\n", V2, "/", {"v2/cpu.max": "5 0"}, NO_LIMIT),
        ("0::/a/b:c\n", V2, "/", {"v2/a/cpu.max": "30 10", "v2/a/b:c/cpu.max": "50 10"}, 3),
        ("0::/a/b:c\n", V2, "/", {"v2/a/cpu.max": "max 10", "v2/a/b:c/cpu.max": "50 10"}, 5),
        ("0::/a\n", V2, "/", {"v2/other/cpu.max": "10 10", "v2/a/below/cpu.max": "1 1"}, NO_LIMIT),
        ("3:cpuset:/x\n2:cpu,cpuacct:/a/b\n0::/\n", V1 + V2, "/", v1("v1/a", 400000), 4),
        ("2:cpu,cpuacct:/a\n", V1, "/", v1("v1/a", -1) | v1("cpuset/a", 1000), NO_LIMIT),
        ("2:cpuacct,cpu:/docker/1f\n", V1, "/docker/1f", v1("v1", 150000), 2),
        ("2:cpu:/pod\\x2d1/job\n", V1, "/pod\\134x2d1", v1("v1", -1) | v1("v1/job", 600000), 6),
        ("", "", "/", {}, NO_LIMIT),
        ("0\n:\n0::/\n", " - cgroup2 \n - cgroup\n", "/", {}, NO_LIMIT),
    ],
)
def test_the_least_quota_of_a_group_and_those_above_it(
    tmp_path, groups, mounts, root, files, cores
):
    top = write_files(tmp_path / "my groups", files | {"cgroup": groups})
    (top / "mountinfo").write_text(mounts.format(root=root, top=str(top).replace(" ", "\\040")))
    assert runtime().triton_riscv_cores_of_quota(bytes(top)) == cores


def under_a_quota_of_one_core(*command):
    """In a mount namespace of its own, where plain files lie over each hierarchy."""
    need("mount")
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    points = [shlex.quote(line.split()[4]) for line in mounts if " - cgroup" in line]
    script = "".join(
        f"mount -t tmpfs none {point}; echo 1000 1000 >{point}/cpu.max; "
        f"echo 1000 | tee {point}/cpu.cfs_quota_us >{point}/cpu.cfs_period_us; "
        for point in points
    )
    shell = [need("unshare"), "--user", "--map-root-user", "--mount", "sh", "-ec"]
    environment = {name: v for name, v in os.environ.items() if name != "TRITON_RISCV_THREADS"}
    words = [*shell, f'{script}exec "$@"', "sh", *command]
    return subprocess.check_output(words, env=environment, text=True)


def test_python_and_a_risc_v_program_keep_to_the_quota(tmp_path):
    code = "from triton_riscv.settings import current_settings as s; print(s().threads)"
    assert under_a_quota_of_one_core(sys.executable, "-c", code) == "1\n"
    arguments = {"a": [1.0], "b": [1.0], "out": [0.0], "n": 1}
    elf = compile_kernel_to_elf(
        new_add_kernel(), arguments, 1, tmp_path / "add.elf", constexprs={"BLOCK": 4}
    )
    shown = under_a_quota_of_one_core(*RiscvToolchain().emulator(), elf, "--repeat=1")
    assert "threads 1)" in shown

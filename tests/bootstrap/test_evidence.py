"""The evidence table and the CI matrix say what the manifest and the noxfile hold."""

import json
import subprocess
import sys
import tomllib

import pytest

from support.commands import BOOTSTRAPPER, run
from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.host import ARCHITECTURES


def evidence(pin, arch):
    return "none exists" if pin.unavailable else manifest.for_host(pin.evidence, arch, "unstated")


def test_the_table_has_every_component_source_and_host():
    expected = {
        (f"`{name}`", kind): [evidence(pin.on(arch), arch) for arch in ARCHITECTURES]
        for name, component in manifest.load(project.MANIFEST).components.items()
        for kind, pin in component.pins.items()
    }
    lines = (
        (project.ROOT / "docs/evidence.md").read_text("utf-8").partition("\n## ")[0].splitlines()
    )
    rows = [[cell.strip(" *") for cell in line.split("|")[1:]] for line in lines if "| `" in line]
    assert {(row[0], row[1]): row[2:5] for row in rows} == expected


def test_the_matrix_covers_both_hosts_with_sessions_that_exist():
    command = [sys.executable, "-m", "ci.matrix", "--json"]
    jobs = json.loads(subprocess.check_output(command, cwd=project.ROOT))["include"]
    assert {job["group"] for job in jobs} == {"x86-cross", "riscv64-native"}
    assert len({job["name"] for job in jobs}) == len(jobs)
    noxfile = (project.ROOT / "noxfile.py").read_text("utf-8")
    for session in {session for job in jobs for session in job["sessions"]}:
        assert f"def {session.replace('-', '_')}(session" in noxfile


def locked_jobs():
    """3.12 is the runner's own, with which it checks and enters the emulated host."""
    groups = tomllib.loads((project.ROOT / "ci/matrix.toml").read_text("utf-8"))
    cross, native = groups["x86-cross"], groups["riscv64-native"]
    yield from (("x86_64", python, cross["with"]) for python in [*cross["python"], "3.12"])
    yield from (("riscv64", python, ["transformers"]) for python in native["python"])


@pytest.mark.parametrize(("host", "python", "added"), list(locked_jobs()))
def test_every_job_is_locked(host, python, added, tmp_path):
    flags = [f"--host={host}", f"--python={python}", *(f"--with={name}" for name in added)]
    plan = ("bootstrap", "--dry-run", "--locked", "--offline", *flags)
    run(*BOOTSTRAPPER, *plan, cwd=tmp_path, TRITON_VENV=tmp_path / "venv")

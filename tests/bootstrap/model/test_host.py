import sys

import pytest

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.host import choose_host


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        ("3.10", "3.10 is too old: triton-riscv needs Python 3.11 or later"),
        ("3.9.18", "3.9.18 is too old"),
        ("2.7", "2.7 is too old"),
        ("python3.10", "3.10 is too old"),
        ("3.12.1", "not a version of the form 3.N"),
        ("312", "not a version of the form 3.N"),
        ("TMP/old", "is Python 3.10: triton-riscv needs Python 3.11 or later"),
        ("TMP/other", "is not a working Python"),
        ("TMP/absent", "is not a file, nor a program on PATH"),
        ("TMP", "is a folder"),
    ],
)
@pytest.mark.parametrize("arch", [None, "riscv64"])
def test_a_python_that_cannot_serve_is_refused_with_the_cause(tmp_path, arch, python, cause):
    for name, answer in (("old", "3 10 /usr/bin/python3.10"), ("other", "hello")):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {answer}\n")
        (tmp_path / name).chmod(0o755)
    with pytest.raises(BootstrapError, match=cause):
        choose_host(arch, python.replace("TMP", str(tmp_path)), tmp_path)


def test_the_running_python_serves_for_its_version_without_being_on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_host(None, "{}.{}".format(*sys.version_info), tmp_path).is_local


def test_an_absent_python_is_not_blamed_on_the_machine(toy):
    toy.add_data()
    assert "PATH has no working python3.99" in toy.fail("bootstrap", "--python", "3.99")
    assert "needs Python 3.11 or later" in toy.fail("bootstrap", "--dry-run", "--python", "3.10")

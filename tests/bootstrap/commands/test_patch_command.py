"""`triton-riscv patch`, on an installed wheel and on a user's tree."""

import re
import zipfile
from pathlib import Path

import pytest

from support import standins
from support.repositories import commit, diff, write_files
from support.standins import Bench

SKIPPED = "0001-two.patch: SKIPPED (patch already applied)"
SHOW = "from triton import answer, other; print(answer.ANSWER, other.OTHER)"


def answer_patch(value):
    patch = diff("python/triton/answer.py", "ANSWER = 1\n", f"ANSWER = {value}\n")
    return {"patches/triton/0001-two.patch": patch}


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/triton-0.1-py3-none-any.whl", "w") as wheel:
        for name, text in standins.TRITON_PACKAGE.items():
            wheel.writestr(name, text)
    bench.env |= {"PIP_FIND_LINKS": str(tmp_path / "wheels"), "PIP_NO_INDEX": "1"}
    bench.components["triton"] = {"version": "0.1", "prebuilt": {"wheels": ["triton==0.1"]}}
    write_files(tmp_path, answer_patch(2))
    bench.run("lock")
    return bench


def installed(bench, name):
    return Path(bench.python("import triton; print(triton.__path__[0])"), name)


def test_the_life_of_a_series_on_a_wheel(bench):
    assert "0001-two.patch: APPLIED" in bench.run("bootstrap")
    assert bench.python(SHOW) == "2 1"
    assert SKIPPED in bench.run("patch", "apply")

    shared = installed(bench, "other.py")
    shared.write_text("OTHER = 5\n")
    assert "other.py: edited" in bench.run("patch", "status")
    assert SKIPPED in bench.run("patch", "apply")
    write_files(bench.root, answer_patch(3))
    assert "unsaved edits" in bench.run("patch", "apply", status=1)
    assert bench.python(SHOW) == "2 5"

    assert "0002-five.patch: WRITTEN" in bench.run("patch", "export", "--name", "five")
    assert bench.python(SHOW) == "3 5"
    assert shared.read_text() == "OTHER = 1\n"  # as other checkouts that use it expect

    write_files(
        bench.root, {"patches/triton/0003.patch": diff("python/triton/other.py", "a\n", "")}
    )
    for command in (["patch", "status"], ["patch", "apply"], ["bootstrap"]):
        assert re.search("0003.patch .*other.py: hunk #1", bench.run(*command, status=1))
    assert bench.python(SHOW) == "3 5"


def test_a_repair_saves_edits_first(bench):
    bench.run("bootstrap")
    installed(bench, "other.py").write_text("OTHER = 5\n")
    saved = Path(re.search(r"saved as (.*\.patch)\.", bench.run("bootstrap"))[1])
    assert bench.python(SHOW) == "2 1"
    saved.rename(bench.root / "patches/triton" / saved.name)
    bench.run("patch", "apply")
    assert bench.python(SHOW) == "2 5"


def test_a_named_tree_is_patched_in_place(bench):
    own = bench.root / "mine"
    commit(own, standins.TRITON)
    assert "0001-two.patch: not applied" in bench.run("patch", "status", "--tree", own)
    assert "0001-two.patch: APPLIED" in bench.run("patch", "apply", "triton", "--tree", own)
    assert SKIPPED in bench.run("patch", "apply", "--tree", own)
    assert (own / "python/triton/answer.py").read_text() == "ANSWER = 2\n"

"""The variables and the tools file."""

import json
import re

import pytest

from triton_riscv import SettingError
from triton_riscv.settings import usable_cores
from triton_riscv.tools import installed_tools


def test_defaults(setting):
    settings = setting(TARGET="", VLEN="")
    assert (settings.emulated, settings.vlen, settings.lowering) == (False, 256, "vector")
    assert (settings.threads, settings.remarks) == (usable_cores(), False)


def test_case_and_spaces_do_not_matter(setting):
    settings = setting(TARGET=" QEMU\r", MARCH="RV64GCV ", THREADS=" 3", REMARKS="True")
    assert settings.emulated and settings.remarks
    assert (settings.march, settings.threads) == ("rv64gcv", 3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TARGET", "spike"),
        ("LOWERING", "fast"),
        ("REMARKS", "2"),
        *[("VLEN", value) for value in ("64", "300", "2048", "wide")],
        *[("THREADS", value) for value in ("0", "-1", "1.5", "1025", "9" * 5000)],
        *[("MARCH", value) for value in ("x86-64", "rv32gc", "rv64", "rv64gc,v=true")],
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_value_is_named(setting, name, value):
    with pytest.raises(
        SettingError, match=re.escape(f"TRITON_RISCV_{name} is {value!r}, but must")
    ):
        setting(**{name: value})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("{", "Expecting"),
        (json.dumps({"format": 2}), "not of format 1"),
        (json.dumps({"format": 1}), "compile is not installed"),
        (json.dumps({"format": 1, "compile": "/gone"}), "compile is missing from /gone"),
    ],
)
def test_a_bad_tools_file_says_how_to_make_one(setting, tmp_path, content, message):
    if content:
        (tmp_path / "tools.json").write_text(content)
    setting(TOOLS=str(tmp_path / "tools.json"))
    with pytest.raises(SettingError, match=f"{message}.*nox -s bootstrap"):
        installed_tools().path("compile")

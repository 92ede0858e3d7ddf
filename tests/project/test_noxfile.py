import runpy
import sys

import pytest

from support.manual import ROOT


def test_an_old_python_is_named_as_the_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "tomllib", None)
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as refusal:
        patch.setattr(sys, "version_info", (3, 10, 12))
        runpy.run_path(str(ROOT / "noxfile.py"))
    assert refusal.match(r"needs Python 3\.11 or later.* which is 3\.10\nnext: ")

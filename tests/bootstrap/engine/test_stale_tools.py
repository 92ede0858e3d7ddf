"""The backend warns when the checkout has moved on from the tools that bootstrap made."""

import json
import os
import sys
import warnings

import pytest

from support.repositories import diff, write_files
from triton_riscv import staleness, tools
from triton_riscv_bootstrap import project

RECIPE = """
from triton_riscv_bootstrap.building.recipe import Recipe

class Source(Recipe):
    shapes_code = True

class Prebuilt(Source):
    package_in_source = "python/greeting"
"""


@pytest.fixture
def complaints(toy, monkeypatch):
    """Gives what a new process would warn of."""
    sources = {"passes/a.cpp": "one", "passes/lib/b.cpp": "two", "passes/test/c.mlir": ""}
    write_files(toy.root, sources | {"recipes/own/recipe.py": RECIPE})
    toy.add("passes", "version: 1\nrecipe: own\nsource: {folder: passes, ignore: test/*}")
    toy.add("greeting", "version: 1.0\nrecipe: own\nprebuilt: {wheels: greeting==1.0}")
    toy.publish_wheel("1.0")
    toy.run("lock")
    toy.run("bootstrap")
    monkeypatch.setenv("TRITON_RISCV_TOOLS", str(toy.venv / project.TOOLS))

    def complaints():
        tools._read.cache_clear()
        with warnings.catch_warnings(record=True, action="always") as caught:
            for _ in range(3):
                tools.installed_tools()
        return [str(each.message).partition(" changed since")[0] for each in caught]

    return complaints


def test_content_decides_and_a_rebuild_ends_the_warning(toy, complaints):
    source = toy.root / "passes/lib/b.cpp"
    os.utime(source, (1, 1))
    litter = ["passes/test/c.mlir", "passes/.b.cpp.swp", "passes/lib/b.cpp~", "passes/build/x.o"]
    write_files(toy.root, dict.fromkeys(litter, "other"))
    assert complaints() == []
    source.write_text("TWO")
    os.utime(source, (1, 1))
    assert complaints() == ["passes/lib/b.cpp"]
    (toy.root / "passes/a.cpp").rename(toy.root / "passes/z.cpp")
    assert complaints() == ["passes/a.cpp, passes/lib/b.cpp, passes/z.cpp"]
    toy.run("rebuild")
    assert complaints() == []


def test_a_new_patch_or_pin_is_noticed_too(toy, complaints):
    write_files(toy.root, {"patches/greeting/1.patch": diff("a", "old\n", "new\n")})
    assert complaints() == ["greeting/1.patch"]
    toy.publish_wheel("2.0")
    toy.add("greeting", "version: 2.0\nrecipe: own\nprebuilt: {wheels: greeting==2.0}")
    toy.run("lock")
    assert complaints() == ["greeting/1.patch, the pin of greeting"]


def test_the_real_tools_watch_the_compiler_the_runtime_and_tritons_patches():
    found = tools.installed_tools()
    paths = {
        (found.file.parent / f["path"]).resolve() for f in found.entries["made_from"]["folders"]
    }
    assert {
        project.ROOT / name for name in ("native", "backend/runtime", "patches/triton")
    } <= paths


def test_a_file_of_release_0_1_opens_and_says_to_rebuild(tmp_path, monkeypatch):
    entries = {"format": 1, "key": "0" * 64, "compile": sys.executable}
    write_files(tmp_path, {str(project.TOOLS): json.dumps(entries)})
    monkeypatch.delenv("TRITON_RISCV_TOOLS", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.warns(staleness.StaleToolsWarning, match="earlier triton-riscv.*nox -s rebuild"):
        assert str(tools.installed_tools().path("compile")) == sys.executable

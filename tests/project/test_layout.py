"""Folders stay small enough to take in at a glance, and the runtime's includes run one way."""

import re
import tomllib
from collections import Counter

import pytest
import yaml

from support.manual import ROOT

RUNTIME_LAYERS = ["libraries", "model", "text", "llm", "embedding", "image", "speech", "programs"]


def test_no_folder_has_over_16_sources():
    files = (
        file for top in ("backend", "bootstrap", "native/lib") for file in (ROOT / top).rglob("*")
    )
    counts = Counter(file.parent for file in files if file.suffix in (".py", ".c", ".cpp", ".h"))
    assert {folder: count for folder, count in counts.items() if count > 16} == {}


@pytest.mark.parametrize("folder", RUNTIME_LAYERS)
def test_a_folder_of_the_runtime_includes_only_those_below_it(folder):
    text = "".join(file.read_text() for file in (ROOT / "backend/runtime" / folder).rglob("*.[ch]"))
    included = set(re.findall(r'#include "(?:\.\./)*(\w+)/', text)) & set(RUNTIME_LAYERS)
    assert included <= set(RUNTIME_LAYERS[: RUNTIME_LAYERS.index(folder) + 1])


def test_all_that_is_ours_has_the_version_at_the_top_of_the_changelog():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    components = yaml.safe_load((ROOT / "toolchain.yaml").read_text())["components"]
    for name in "native", "runtime", "backend", "bootstrap-packages":
        assert components[name]["version"] == version
    assert f" VERSION {version} " in (ROOT / "native/CMakeLists.txt").read_text()
    assert re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[0] == version

"""Includes in native/lib run one way, and analyses have no means to change the IR."""

import re

import pytest

from support.manual import ROOT

LIB = ROOT / "native/lib"
READERS = ["Target", "Analysis"]
SHARED = [*READERS, "Builder", "Rewriting"]
FOLDERS = sorted(path.name for path in LIB.iterdir() if path.is_dir())
EDITS = r"::create\(|\b(?:Builder|erase|clone|move(?:Before|After)|replace\w*Uses\w*|set[A-Z]\w*)\b"


def sources(folder):
    return "\n".join(path.read_text("utf-8") for path in (LIB / folder).rglob("*.*"))


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_shared_layers_below_it(folder):
    allowed = SHARED[: SHARED.index(folder)] if folder in SHARED else SHARED
    if folder == "Stock":  # the oracle
        allowed = []
    included = set(re.findall(r'#include "(\w+)/', sources(folder))) & set(FOLDERS)
    assert included - {folder} <= set(allowed)


@pytest.mark.parametrize("folder", READERS)
def test_analyses_only_read(folder):
    assert re.search(EDITS, sources("Rewriting"))
    assert not re.findall(EDITS, sources(folder))

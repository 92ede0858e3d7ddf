"""Which files .ci/tidy.py checks. clang-tidy itself runs in `nox -s tidy`."""

import runpy
import shutil

import pytest

from support.manual import ROOT
from support.repositories import write_files


@pytest.fixture
def tidy(tmp_path):
    """The script, in a project without git that has one older file."""
    write_files(tmp_path, {".ci/older-cpp.txt": "# Why.\n\nnative/lib/A/Old.cpp\n"})
    write_files(tmp_path, {"native/lib/A/Old.cpp": '#include "B/Unused.h"\n'})
    return runpy.run_path(shutil.copy(ROOT / ".ci/tidy.py", tmp_path / ".ci"))


def test_every_new_file_is_checked_once(tidy, tmp_path):
    new = {"lib/B/Old.cpp": '#include "x/Used.h"\n', "include/x/Used.h": "", "lib/B/Unused.h": ""}
    native = write_files(tmp_path / "native", new)
    files = tidy["newer_files"]()
    assert set(files) == {native / name for name in new}
    assert tidy["units"](files) == [native / "lib/B/Old.cpp", native / "lib/B/Unused.h"]


def test_a_line_cannot_outlive_its_file_and_excuse_a_later_one(tidy, tmp_path):
    (tmp_path / "native/lib/A/Old.cpp").rename(tmp_path / "native/lib/Moved.cpp")
    with pytest.raises(SystemExit, match=r"move or remove: native/lib/A/Old\.cpp"):
        tidy["newer_files"]()


def test_the_parsed_headers_are_kept_until_an_operation_changes(tidy, tmp_path):
    write_files(tmp_path, {"native/include/Trv/Ops.td": "def Old;"})
    flags = tidy["precompile"]()
    assert all(flag.startswith("-f") for flag in flags)
    (tidy["CACHE"] / "modules").mkdir()
    assert tidy["precompile"]() == flags and (tidy["CACHE"] / "modules").exists()
    write_files(tmp_path, {"native/include/Trv/Ops.td": "def New;"})
    tidy["precompile"]()
    assert not (tidy["CACHE"] / "modules").exists()


def test_each_source_is_in_the_batch_of_its_folder(tidy, tmp_path):
    a, b, c = (tmp_path / name for name in ("A/One.cpp", "A/Two.cpp", "B/One.cpp"))
    assert tidy["batches"]([a, b, c]) == [[a, b], [c]]

"""What an earlier release wrote still opens.

The archive has a project, a store and a bundle that release 0.1 made on x86-64 with Python 3.11.
"""

import tarfile
from pathlib import Path

import pytest

from support.toy import actions


@pytest.fixture
def released(toy, tmp_path):
    with tarfile.open(Path(__file__).with_name("store-0.1.tar.gz")) as tar:
        tar.extractall(tmp_path, filter="fully_trusted")
    return toy


def test_its_store_lock_and_environment_open_and_need_no_download(released):
    done = actions(released.run("bootstrap", "--offline", "--locked"))
    assert (done["data"], done["greeting"]) == ("installed", "installed")
    assert (released.use("data"), released.use("greeting")) == ("data 1", "greeting 1.0")
    released.run("verify")
    assert "kept" not in released.run("gc")
    released.run("verify")


def test_its_bundle_opens(released, tmp_path):
    flags = ("--host", "x86_64", "--python", "3.11", "--offline", "--from", tmp_path / "bundle")
    released.store = tmp_path / "empty"
    assert "greeting-1.0-py3-none-any.whl" in released.run("bootstrap", "--dry-run", *flags)

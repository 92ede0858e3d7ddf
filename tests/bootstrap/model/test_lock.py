import json

import pytest

from support.toy import actions
from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.model import lockfile, manifest
from triton_riscv_bootstrap.store import Store


@pytest.fixture
def locked(toy):
    toy.publish_wheel("1.0")
    toy.publish_wheel("2.0")
    toy.add_greeting("1.0")
    toy.run("lock")
    return toy.root / "toolchain.lock"


def test_the_lock_has_digests_and_is_kept_while_the_pins_are(toy, server, locked):
    text = locked.read_text()
    (file,) = json.loads(text)["pins"]["greeting/prebuilt/riscv64"]["files"]
    assert set(file) == {"registry", "name", "version", "path", "size", "sha256"}
    server.requests.clear()
    assert "up to date" in toy.run("lock")
    assert locked.read_text() == text and not server.requests


def test_a_lock_that_disagrees_says_how_to_update_it(toy, locked):
    toy.add_greeting("2.0")
    output = toy.fail("bootstrap")
    assert "greeting==2.0 where the lock has wheels greeting==1.0" in output
    assert "nox -s lock" in output
    toy.run("lock")
    toy.run("bootstrap")
    assert toy.use("greeting") == "greeting 2.0"


def test_a_file_without_a_digest_is_recorded_unless_locked(toy, locked):
    data = json.loads(locked.read_text())
    for entry in data["pins"].values():
        entry["files"] = []
    locked.write_text(json.dumps(data))
    assert "no digest for greeting==1.0" in toy.fail("bootstrap", "--locked")
    assert "notice: greeting: the lock has no digest" in toy.run("bootstrap")
    assert toy.use("greeting") == "greeting 1.0"
    assert actions(toy.run("bootstrap", "--locked"))["greeting"] == "up to date"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 7', "has format 7"),
        ('"pins"', "<<<<<<< HEAD", "is not a valid lock"),
        ('"sha256": "', '"sha256": "../', "no usable file name or sha256"),
    ],
)
def test_an_unusable_lock_is_explained(toy, locked, old, new, cause):
    locked.write_text(locked.read_text().replace(old, new))
    assert cause in toy.fail("bootstrap")


def test_a_store_of_another_format_is_left_alone(toy):
    toy.add_data()
    toy.store.mkdir()
    (toy.store / "store.json").write_text('{"format": 7}')
    assert "has format 7" in toy.fail("bootstrap")
    assert not toy.results()


def test_our_own_lock_agrees_with_the_manifest_and_names_no_address(tmp_path):
    ours = manifest.load(project.MANIFEST)
    lock = lockfile.load(ours, Store(tmp_path))
    lockfile.check_agreement(lock, ours)
    assert "://" not in lock.path.read_text()

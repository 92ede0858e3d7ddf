import gzip
import json

import pytest

from support.toy import actions, noise, sha256, tarball, zipped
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


PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"
ARCHIVE = tarball({"top/file": noise(50_000)})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PAGE, "looks like a web page"),
        (gzip.compress(PAGE), "not a sound tar"),
        (b'{"error": "unauthorized"}', "not a sound tar"),
        (b"", "not a sound tar"),
        (bytes(2048), "it is empty"),
        (ARCHIVE[:30_000], "not a sound tar"),
        (zipped({"top/file": noise(999)})[:500], "not a sound tar"),
    ],
    ids=["page", "compressed page", "json", "nothing", "zeros", "half a tar", "half a zip"],
)
def test_what_is_not_an_archive_is_never_pinned(toy, server, content, cause):
    address = server.add("/tool.tar.gz", content)
    toy.add("tool", f"version: 1\nrecipe: files\nprebuilt: {{archive: {{url: '{address}'}}}}")
    assert cause in toy.fail("lock")
    assert not (toy.root / "toolchain.lock").exists() and not any(toy.store.glob("downloads/*"))


def test_a_mirrors_login_page_gives_way_to_the_real_archive(toy, server):
    server.add("/mirror/tool.tar.gz", PAGE)
    address = server.add("/tool.tar.gz", ARCHIVE)
    toy.add("tool", f"version: 1\nrecipe: files\nprebuilt: {{archive: {{url: '{address}'}}}}")
    toy.run("lock", env={"TRITON_RISCV_MIRROR_ARCHIVE": f"{server.address}/mirror"})
    text = (toy.root / "toolchain.lock").read_text()
    assert sha256(ARCHIVE) in text and sha256(PAGE) not in text


def test_a_login_page_is_not_pinned_as_a_wheel(toy, server):
    server.add("/simple/greeting/", b'<a href="greeting-1.0-py3-none-any.whl">it</a>')
    server.add("/simple/greeting/greeting-1.0-py3-none-any.whl", PAGE)
    toy.add_greeting()
    assert "looks like a web page" in toy.fail("lock")


@pytest.mark.parametrize("name", ["tool", "greeting"])
def test_an_entry_without_its_files_is_refused_until_lock_mends_it(toy, server, locked, name):
    address = server.add("/tool.tar.gz", ARCHIVE)
    toy.add("tool", f"version: 1\nrecipe: files\nprebuilt: {{archive: {{url: '{address}'}}}}")
    toy.run("lock")
    whole = locked.read_text()
    data = json.loads(whole)
    for entry in (entry for key, entry in data["pins"].items() if key.startswith(name)):
        entry["files"] = entry["packages"] = []
    locked.write_text(json.dumps(data))
    assert f"{name}: the entry {name}/prebuilt/" in toy.fail("bootstrap")
    assert "out of date" in toy.fail("lock", "--locked") and not toy.results()
    toy.run("lock")
    assert locked.read_text() == whole


@pytest.mark.parametrize(
    ("name", "package", "spec"),
    [
        ("llvm/prebuilt", "lld", "lld ==21.1.8"),
        ("sysroot/prebuilt", "libc6-riscv64-cross", "libc6-riscv64-cross=2.41"),
        ("qemu/source", "qemu", "qemu=10.0.13"),
        ("pytest/prebuilt", "lit", "lit"),
    ],
)
def test_each_package_that_is_asked_for_must_be_in_its_entry(tmp_path, name, package, spec):
    lock = lockfile.load(manifest.load(project.MANIFEST), Store(tmp_path))
    entry = lock.entries[f"{name}/x86_64"]
    entry.files = [file for file in entry.files if file.name != package]
    entry.packages = [text for text in entry.packages if not text.startswith(f"{package}==")]
    assert entry.lacking() == [spec]

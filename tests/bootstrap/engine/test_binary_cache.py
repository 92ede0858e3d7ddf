import json
import os
import shutil

import pytest

from support.toy import actions

LINKS = """\
file(CREATE_LINK hello "${CMAKE_BINARY_DIR}/again" SYMBOLIC)
install(FILES "${CMAKE_BINARY_DIR}/again" DESTINATION bin)
install(DIRECTORY DESTINATION empty)
"""


@pytest.fixture
def cache(toy, tmp_path):
    """A folder that one store has filled; `toy` then has a new store at another path."""
    toy.add_hello()
    with (toy.root / "hello/CMakeLists.txt").open("a") as lists:
        lists.write(LINKS)
    folder = tmp_path / "team cache"
    assert actions(toy.run("bootstrap", "--binary-cache", folder))["hello"] == "built"
    new_machine(toy)
    return folder


def new_machine(toy):
    shutil.rmtree(toy.store)
    shutil.rmtree(toy.venv)
    toy.store = toy.store.with_name(f"{toy.store.name} ü")


def serve(toy, cache):
    for path in cache.iterdir():
        toy.server.add(f"/cache/{path.name}", path.read_bytes())
    return f"{toy.server.address}/cache"


def assert_nothing_compiled(toy, output):
    assert actions(output)["hello"] == "from cache"
    assert not (toy.store / "builds").exists()
    assert toy.use("hello").startswith("42 from")
    assert os.readlink(toy.result("hello") / "bin/again") == "hello"
    assert (toy.result("hello") / "empty").is_dir()


def test_with_a_warm_folder_a_new_store_compiles_nothing(toy, cache):
    env = {"TRITON_RISCV_BINARY_CACHE": str(cache)}
    assert "restore it from the binary cache" in toy.run("bootstrap", "--dry-run", env=env)
    assert_nothing_compiled(toy, toy.run("bootstrap", "--offline", env=env))
    toy.run("verify")

    toy.add_hello(43)
    assert actions(toy.run("bootstrap", env=env))["hello"] == "built"
    assert toy.use("hello").startswith("43 from")
    assert len(list(cache.glob("*.json"))) == 2


def test_http_is_read_and_fills_a_folder(toy, cache, tmp_path):
    address = serve(toy, cache).replace("://", "://me:secret@")
    flags = ("--binary-cache", address, "--binary-cache", tmp_path / "near")
    output = toy.run("bootstrap", *flags)
    assert_nothing_compiled(toy, output)
    assert "secret" not in output + toy.logs()
    # Equal results give equal entries, whichever store they were packed in.
    assert sorted(os.listdir(tmp_path / "near")) == sorted(os.listdir(cache))


def test_a_result_that_is_already_in_the_store_is_added_unless_changed(toy, cache, tmp_path):
    toy.run("bootstrap", "--binary-cache", cache)
    toy.run("bootstrap", "--binary-cache", tmp_path / "second")
    assert sorted(os.listdir(tmp_path / "second")) == sorted(os.listdir(cache))

    program = toy.result("hello") / "bin/hello"
    before = program.stat()
    program.write_bytes(program.read_bytes()[:-1] + b"!")
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    output = toy.run("bootstrap", "--binary-cache", tmp_path / "third")
    assert "bin/hello has changed since it was built" in output
    assert not list(tmp_path.glob("third/*"))


@pytest.mark.parametrize(
    ("pattern", "cause"), [("*.tar.gz", "sha256 mismatch"), ("*.json", "it is damaged")]
)
def test_a_damaged_entry_is_not_used_and_is_replaced(toy, cache, pattern, cause):
    (path,) = cache.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    output = toy.run("bootstrap", "--binary-cache", cache)
    assert cause in output and actions(output)["hello"] == "built"
    new_machine(toy)
    assert_nothing_compiled(toy, toy.run("bootstrap", "--binary-cache", cache))


def test_entries_that_cannot_be_used_cost_only_a_build(toy, cache, tmp_path):
    (path,) = cache.glob("*.json")
    entry = json.loads(path.read_text())
    outside = tmp_path / "outside"
    outside.mkdir()
    changes = {
        "has format 2": {"format": 2},
        "made for another key": {"key": "0" * 64},
        "lies on or behind another file": {"links": {"out": str(outside), "out/file": "x"}},
        "more than the limit": {"unpacked": 100},
    }
    flags = []
    for number, change in enumerate(changes.values()):
        copy = shutil.copytree(cache, tmp_path / str(number))
        (copy / path.name).write_text(json.dumps(entry | change))
        flags += ["--binary-cache", copy]
    toy.server.close()
    output = toy.run("bootstrap", *flags, "--binary-cache", toy.server.address)
    for cause in [*changes, "going on without the binary cache"]:
        assert cause in output
    assert actions(output)["hello"] == "built"
    assert not list(outside.iterdir())
    assert json.loads((tmp_path / "0" / path.name).read_text())["format"] == 2


def test_offline_asks_no_server(toy):
    toy.add_hello()
    toy.run("bootstrap", "--dry-run", "--offline", "--binary-cache", toy.server.address)
    assert not toy.server.requests

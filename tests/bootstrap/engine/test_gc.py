import shutil

import pytest

from support import repositories
from support.isolation import snapshot
from support.loopback import stall_after
from support.toy import CMAKE_LISTS, MAIN, actions, sha256, tarball

SOURCES = {"CMakeLists.txt": CMAKE_LISTS, "main.c": MAIN, "answer.c": "int answer(void){return 1;}"}


def test_it_frees_what_is_superseded_and_a_dry_run_only_says_so(toy):
    toy.add_data("1")
    toy.add_hello()
    toy.run("bootstrap")
    old = toy.result("data")
    toy.add_data("2")
    toy.run("bootstrap")

    before = snapshot(toy.store)
    planned = toy.run("gc", "--dry-run")
    assert snapshot(toy.store) == before
    done = toy.run("gc")
    assert done == planned.replace("would remove", "removed").replace("Would free", "Freed")
    gone = before.keys() - snapshot(toy.store).keys()
    assert {name.partition("/")[0] for name in gone} == {"results", "downloads"}
    assert all(old.name in name or name.endswith("data-1.tar.gz") for name in gone)
    assert set(actions(toy.run("bootstrap", "--offline")).values()) == {"up to date"}

    shutil.rmtree(toy.venv)
    toy.run("gc")
    assert {name.partition("/")[0] for name in snapshot(toy.store)} == {"locks", "store.json"}


def test_other_checkouts_count_until_they_are_deleted_even_if_moved(toy, tmp_path):
    toy.add_data("1")
    toy.run("bootstrap")
    moved = toy.root.rename(tmp_path / "moved")
    toy.root.mkdir()
    toy.add_data("2")
    toy.run("bootstrap")
    toy.run("gc")
    assert len(toy.results()) == 2
    shutil.rmtree(moved)
    toy.run("gc")
    assert toy.results() == [toy.result("data").name]


def test_what_an_unfinished_bootstrap_has_done_is_kept(toy):
    toy.add_data()
    toy.add_hello("a mistake", extra="needs: data")
    toy.fail("bootstrap")
    toy.run("gc")
    assert len(toy.results()) == 1 and (toy.store / "builds/hello/build.ninja").exists()


def test_what_the_user_made_stays(toy, tmp_path):
    toy.add_data("1")
    toy.run("bootstrap")
    (toy.result("data") / "blob").write_text("edited")
    edited = toy.result("data") / "blob"
    toy.add_data("2")
    toy.run("bootstrap")
    folders = ("", "results/mine", "sources/mine", "builds/mine", "downloads", "scratch/mine")
    made = [toy.store / folder / "notes" for folder in (*folders, f"results/a-{'0' * 16}")]
    made += [toy.result("data") / "notes", next(toy.store.glob("downloads/*")) / "notes"]
    for path in made:
        repositories.write_files(path.parent, {path.name: "edited"})
    shutil.rmtree(toy.venv)
    assert "changed or added: blob" in toy.run("gc")
    assert {path.read_text() for path in [*made, edited]} == {"edited"}


def add_source(toy, tmp_path, origin, sources):
    if origin == "git":
        commit = repositories.commit(tmp_path / "upstream", sources)
        pin = f'{{url: "{tmp_path / "upstream"}", commit: {commit}}}'
    else:
        content = tarball({f"top/{name}": text.encode() for name, text in sources.items()})
        pin = f'{{url: "{toy.server.add("/s.tar.gz", content)}", sha256: {sha256(content)}}}'
    toy.add("hello", f"{{version: 1, recipe: cmake, source: {{{origin}: {pin}}}}}")


@pytest.mark.parametrize("origin", ["git", "archive"])
def test_a_source_tree_goes_only_if_it_has_no_work_in_it(toy, tmp_path, origin):
    add_source(toy, tmp_path, origin, SOURCES)
    toy.run("bootstrap")
    (tree,) = toy.store.glob("sources/*")
    assert "sources/" not in toy.run("gc", "--dry-run")
    shutil.rmtree(toy.venv)
    assert f"would remove sources/{tree.name}" in toy.run("gc", "--dry-run")

    (tree / "answer.c").write_text("mine")
    assert "edited: answer.c" in toy.run("gc")
    if origin == "git":
        repositories.git(tree, "commit", "--all", "--message=mine")
        assert "commits or stashes" in toy.run("gc")
    assert (tree / "answer.c").read_text() == "mine"


def test_it_waits_for_a_bootstrap_and_says_for_whom(toy):
    path = toy.add_data()
    toy.server.faults[path].append(stall_after(1000))
    bootstrap = toy.start("bootstrap")
    while not toy.server.requests_for(path):
        assert not toy.server.released.wait(0.05) and bootstrap.poll() is None
    collector = toy.start("gc")
    assert f"waiting for process {bootstrap.pid}" in collector.stdout.readline()
    toy.server.released.set()
    assert "Freed 0 bytes" in collector.communicate()[0]
    bootstrap.communicate()
    assert toy.use("data") == "data 1"


def test_it_refuses_to_guess_at_a_record_that_it_cannot_read(toy):
    toy.add_data()
    toy.run("bootstrap")
    (toy.store / "users/later.json").write_text('{"format": 2}')
    assert "later.json" in toy.fail("gc")


@pytest.mark.parametrize("origin", ["git", "archive", "patched archive"])
def test_files_that_a_source_tree_ignores_are_work_too(toy, tmp_path, origin):
    sources = SOURCES | {".gitignore": "*.log\nprivate/\n"}
    add_source(toy, tmp_path, origin.removeprefix("patched "), sources)
    if origin != "archive":
        patch = "--- /dev/null\n+++ b/added.c\n@@ -0,0 +1 @@\n+int added;\n"
        repositories.write_files(toy.root / "patches/hello", {"0001-add.patch": patch})
    toy.run("bootstrap")
    (tree,) = toy.store.glob("sources/*")
    shutil.rmtree(toy.venv)

    for name in ("run.log", "private/notes", "build/mine", "main.c.orig", "own/.git/HEAD", "link"):
        if name == "link":
            (tree / name).symlink_to("main.c")
        else:
            repositories.write_files(tree, {name: "mine"})
        assert f"kept sources/{tree.name} (edited: {name})" in toy.run("gc")
        (tree / name).unlink()
    assert f"removed sources/{tree.name}" in toy.run("gc")

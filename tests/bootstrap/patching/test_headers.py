"""Patches as `diff`, git and other tools write them go to the file that they mean."""

import pytest

from support.repositories import commit, diff, git, write_files
from triton_riscv_bootstrap import patching
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching import Patch, Tree

DATE = "\t2026-01-02 03:04:05.000000000 +0000"
CHANGE, CREATION = "@@ -1 +1 @@\n-old\n+new\n", "@@ -0,0 +1 @@\n+new\n"
NAMES = ["a.txt", "src/a.txt", "src/my é.txt", "lib/only.txt"]


@pytest.fixture(params=["git", "plain"])
def root(request, tmp_path):
    root = write_files(tmp_path / "tool-0123", dict.fromkeys(NAMES, "old\n"))
    if request.param == "git":
        commit(root)
    return root


def header(old, new, hunk=CHANGE):
    return f"diff -u {old} {new}\n--- {old}{DATE}\n+++ {new}{DATE}\n{hunk}"


def apply(root, *texts):
    folder = write_files(root.with_name("patches"), {f"{n}.patch": t for n, t in enumerate(texts)})
    return patching.apply(Tree(root), patching.load_series(folder)).lines(acted=True)


def changed(root):
    return {str(p.relative_to(root)) for p in root.rglob("*.txt") if p.read_text() != "old\n"}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (header("src/a.txt.orig", "src/a.txt"), "src/a.txt"),
        (header("src/a.txt", "src/a.txt.new"), "src/a.txt"),
        (header("src/a.txt", "src/fixed.txt"), "src/a.txt"),
        (header("./src/a.txt~", "./src/a.txt"), "src/a.txt"),
        (header("./a.txt.orig", "./a.txt"), "a.txt"),
        (header("a.txt.orig", "a.txt"), "a.txt"),
        (header("/tmp/a.txt", "lib/only.txt").replace("/tmp/a", "/tmp/only"), "lib/only.txt"),
        (header("../clean/src/a.txt", "src/a.txt"), "src/a.txt"),
        (header("lib.orig/only.txt", "lib/only.txt"), "lib/only.txt"),
        (header("old/src/a.txt", "new/src/a.txt"), "src/a.txt"),
        (header("tool.orig/a.txt", "tool/a.txt"), "a.txt"),
        (header("tool-1.0/src/a.txt.orig", "tool-1.0/src/a.txt"), "src/a.txt"),
        (header('"src/my \\303\\251.txt.orig"', '"src/my \\303\\251.txt"'), "src/my é.txt"),
        (header("src/a.txt.orig", "src/a.txt").replace("\t", "   "), "src/a.txt"),
        (
            f"Index: src/a.txt\n===\n--- src/a.txt\t(revision 1)\n+++ src/a.txt\n{CHANGE}",
            "src/a.txt",
        ),
        (header("/dev/null", "src/b.txt", CREATION), "src/b.txt"),
        (header("/dev/null", "docs/b.txt", CREATION), "docs/b.txt"),
        (header("src.orig/b.txt", "src/b.txt", CREATION), "src/b.txt"),
        (header("old/src/b.txt", "new/src/b.txt", CREATION), "src/b.txt"),
    ],
)
def test_a_patch_of_diff_changes_the_file_that_it_names(root, text, meant):
    assert apply(root, text) == ["0.patch: APPLIED"]
    assert changed(root) == {meant}
    assert apply(root, text) == ["0.patch: SKIPPED (patch already applied)"]


@pytest.mark.parametrize("setting", ["diff.noprefix=true", "diff.mnemonicPrefix=true"])
def test_gits_other_prefixes(root, tmp_path, setting):
    other = tmp_path / "other"
    commit(other, dict.fromkeys(NAMES, "old\n"))
    write_files(other, dict.fromkeys(["src/a.txt", "src/my é.txt"], "new\n"))
    write_files(other, {"src/b.txt": "added\n"})
    git(other, "mv", "lib/only.txt", "lib/moved.txt")
    git(other, "add", "--all")
    apply(root, git(other, "-c", setting, "diff", "--cached") + "\n")
    assert changed(root) == {"src/a.txt", "src/my é.txt", "src/b.txt"}
    assert [path.name for path in root.glob("lib/*")] == ["moved.txt"]


def test_a_deletion(root):
    apply(root, header("src/a.txt", "/dev/null", "@@ -1 +0,0 @@\n-old\n"))
    assert list(root.rglob("a.txt")) == [root / "a.txt"]


def test_a_file_that_an_earlier_patch_made(root):
    second = header("src/b.txt.orig", "src/b.txt")
    apply(root, diff("src/b.txt", None, "old\n"), second)
    assert changed(root) == {"src/b.txt"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (header("src.orig/a.txt", "src/a.txt"), "can mean src/a.txt or a.txt"),
        (header("lib/a.txt.orig", "lib/a.txt"), "lib/a.txt: hunk #1 has no such file"),
        (header("gone/a.txt.orig", "gone/a.txt"), "gone/a.txt: hunk #1 has no such file"),
    ],
)
def test_no_other_file_is_taken_for_the_one_that_is_meant(root, text, cause):
    with pytest.raises(BootstrapError, match=cause):
        apply(root, text)
    assert not changed(root)


def test_a_patch_that_release_0_1_put_in_the_wrong_file_is_moved(root):
    text, tree = header("src/a.txt.orig", "src/a.txt"), Tree(root)
    with tree.locked():
        write_files(root, {"a.txt": "new\n"})
        tree.record([Patch("0.patch", text.encode())])
    assert apply(root, text) == ["0.patch: REAPPLIED (patch changed)"]
    assert changed(root) == {"src/a.txt"}


def test_edits_are_exported_into_such_a_patch(root):
    apply(root, header("src/a.txt.orig", "src/a.txt"))
    write_files(root, {"src/a.txt": "newer\n"})
    folder = root.with_name("patches")
    assert patching.export(Tree(root), folder) == ["0.patch: REFRESHED (src/a.txt)"]
    assert "+++ b/src/a.txt" in (folder / "0.patch").read_text()


def test_diff_files_take_their_place_in_the_series(root, tmp_path):
    steps = {"1.diff": ("old", "one"), "2.patch": ("one", "two"), "3.DIFF": ("two", "three")}
    texts = {name: diff("a.txt", f"{a}\n", f"{b}\n") for name, (a, b) in steps.items()}
    folder = write_files(tmp_path / "patches", texts | {"._1.diff": "macOS"})
    patching.apply(Tree(root), patching.load_series(folder))
    assert (root / "a.txt").read_text() == "three\n"

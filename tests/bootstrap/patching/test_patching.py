"""The patch states, on git checkouts and on plain folders."""

import os
import shutil

import pytest

from support.repositories import commit, diff, git, write_files
from triton_riscv_bootstrap import patching
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching import State, Tree

BASE = "".join(f"line {n}\n" for n in range(1, 41))
ONE = BASE.replace("line 5\n", "five\n")
TWO = ONE.replace("five\n", "FIVE\n").replace("line 6\n", "six\n")  # overlaps the first
SKIPPED = "SKIPPED (patch already applied)"


class Project:
    def __init__(self, root, folder):
        self.root, self.folder = root, folder
        self.add("0001-one.patch", "Subject: one\n\nWhy.\n\n" + diff("a.txt", BASE, ONE))
        self.add("0002-two.patch", diff("a.txt", ONE, TWO) + diff("sub/new.txt", None, "new\n"))

    def add(self, name, text):
        write_files(self.folder, {name: text})

    def apply(self, *opted_in):
        series = patching.load_series(self.folder, opted_in)
        return patching.apply(Tree(self.root), series).lines(acted=True)

    def status(self):
        return patching.status(Tree(self.root), patching.load_series(self.folder))

    def export(self, **options):
        return patching.export(Tree(self.root), self.folder, **options)

    def edit(self, name, old, new):
        path = self.root / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def files(self):
        return {
            str(path.relative_to(self.root)): path.read_text()
            for path in self.root.rglob("*")
            if path.is_file() and not path.relative_to(self.root).parts[0].startswith(".")
        }

    def replayed_by_git(self):
        """The series applied to a fresh copy by git alone."""
        fresh = Project.__new__(Project)
        fresh.root = self.folder.with_name("fresh")
        shutil.rmtree(fresh.root, ignore_errors=True)
        commit(fresh.root, ORIGINAL)
        for patch in sorted(self.folder.glob("*.patch")):
            git(fresh.root, "apply", patch)
        return fresh.files()


ORIGINAL = {"a.txt": BASE, "b.txt": BASE}
PATCHED = {"a.txt": TWO, "b.txt": BASE, "sub/new.txt": "new\n"}


@pytest.fixture(params=["git", "plain", "plain inside a checkout"])
def project(request, tmp_path):
    root = write_files(tmp_path / "outer" / "the trée", ORIGINAL)
    if request.param == "git":
        commit(root)
    elif request.param == "plain inside a checkout":
        commit(root.parent, {".gitignore": "the*\n"})
    return Project(root, tmp_path / "patches")


def test_overlapping_patches_apply_once_and_are_then_skipped(project):
    assert set(project.status().states.values()) == {State.PENDING}
    assert project.files() == ORIGINAL
    assert project.apply() == ["0001-one.patch: APPLIED", "0002-two.patch: APPLIED"]
    assert project.files() == PATCHED
    stamp = (project.root / "a.txt").stat().st_mtime_ns
    assert project.apply() == [f"0001-one.patch: {SKIPPED}", f"0002-two.patch: {SKIPPED}"]
    assert project.files() == PATCHED
    assert (project.root / "a.txt").stat().st_mtime_ns == stamp


@pytest.mark.parametrize(
    "files, second", [({"a.txt": ONE}, "APPLIED"), (PATCHED, SKIPPED)], ids=["first", "both"]
)
def test_patches_applied_by_another_tool_are_recognised(project, files, second):
    write_files(project.root, files)
    assert project.apply() == [f"0001-one.patch: {SKIPPED}", f"0002-two.patch: {second}"]
    assert project.files() == PATCHED


def test_a_conflict_names_patch_file_and_hunk_and_changes_nothing(project):
    stale = BASE.replace("line 30\n", "other\n")
    wanted = stale.replace("line 2\n", "two\n").replace("other\n", "thirty\n")
    project.add("0003-stale.patch", diff("b.txt", stale, wanted))
    with pytest.raises(BootstrapError, match=r"0003-stale.patch .* b.txt: hunk #2 \(@@ -27,7"):
        project.apply()
    assert project.files() == ORIGINAL
    assert project.status().states["0003-stale.patch"] is State.CONFLICT


def test_a_conflict_keeps_the_series_that_was_applied(project):
    project.apply()
    project.add("0000-missing.patch", diff("absent.txt", BASE, ONE))
    with pytest.raises(BootstrapError, match=r"0000-missing.patch .* absent.txt: hunk #1"):
        project.apply()
    assert project.files() == PATCHED


def test_a_changed_series_is_unwound_and_replayed(project):
    project.apply()
    (project.folder / "0002-two.patch").unlink()
    project.add("0001-one.patch", diff("a.txt", BASE, BASE.replace("line 5", "V")))
    project.add("0003-gone.patch", diff("b.txt", BASE, None))
    assert project.apply() == [
        "0001-one.patch: REAPPLIED (patch changed)",
        "0003-gone.patch: APPLIED",
        "0002-two.patch: UNWOUND (no longer in the series)",
    ]
    assert project.files() == {"a.txt": BASE.replace("line 5", "V")}
    shutil.rmtree(project.folder)
    project.apply()
    assert project.files() == ORIGINAL


def test_a_patch_that_undoes_an_earlier_one_is_not_taken_for_applied(project):
    project.add("0002-two.patch", diff("a.txt", ONE, BASE))
    project.apply()
    assert project.files() == ORIGINAL


def test_files_put_back_by_hand_are_patched_again(project):
    project.apply()
    write_files(project.root, ORIGINAL)
    assert project.apply()[0] == "0001-one.patch: APPLIED"
    assert project.files() == PATCHED


def test_edits_survive_applying_again_and_a_changed_series(project):
    project.apply()
    project.edit("a.txt", "line 30", "mine")
    project.edit("b.txt", "line 1\n", "mine\n")
    assert project.status().edited == ["a.txt", "b.txt"]
    assert project.apply()[:2] == [f"0001-one.patch: {SKIPPED}", f"0002-two.patch: {SKIPPED}"]
    (project.folder / "0002-two.patch").unlink()
    project.apply()
    assert project.files() == {
        "a.txt": ONE.replace("line 30", "mine"),
        "b.txt": BASE.replace("line 1\n", "mine\n"),
    }


@pytest.mark.parametrize("name, line", [("a.txt", "six"), ("sub/new.txt", "new")])
def test_edits_in_the_way_of_a_changed_series_stop_it(project, name, line):
    project.apply()
    project.edit(name, line, "mine")
    before = project.files()
    (project.folder / "0002-two.patch").unlink()
    with pytest.raises(BootstrapError, match=f"{name} has edits"):
        project.apply()
    assert project.files() == before


def test_edits_in_the_way_of_a_first_apply_are_a_conflict(project):
    project.edit("a.txt", "line 5\n", "mine\n")
    with pytest.raises(BootstrapError, match=r"0001-one.patch.* a.txt: hunk #1"):
        project.apply()
    assert "mine" in project.files()["a.txt"]


def test_export_refreshes_the_series(project):
    project.apply()
    project.edit("a.txt", "FIVE", "5")
    project.edit("b.txt", "line 9", "nine")
    write_files(project.root, {"c.txt": "c\n", "__pycache__/a.pyc": "junk"})
    assert project.export() == [
        "0002-two.patch: REFRESHED (a.txt)",
        "0003-local-changes.patch: WRITTEN (b.txt, c.txt)",
    ]
    shutil.rmtree(project.root / "__pycache__")
    assert project.replayed_by_git() == project.files()
    assert [line.split(": ")[1] for line in project.apply()] == [SKIPPED] * 3
    assert project.export() == []


def test_export_keeps_descriptions_and_can_name_a_new_patch(project):
    (project.folder / "0002-two.patch").unlink()
    project.apply()
    project.edit("a.txt", "five", "V")
    project.export()
    assert (
        (project.folder / "0001-one.patch").read_text().startswith("Subject: one\n\nWhy.\n\ndiff")
    )
    project.edit("a.txt", "V", "5")
    (project.root / "b.txt").unlink()
    assert project.export(name="digits") == ["0002-digits.patch: WRITTEN (a.txt, b.txt)"]
    assert project.replayed_by_git() == project.files()


def test_hard_linked_files_are_never_written_through(project, tmp_path):
    os.link(project.root / "a.txt", tmp_path / "cached")
    project.apply()
    assert (tmp_path / "cached").read_text() == BASE
    os.link(project.root / "a.txt", tmp_path / "cached again")
    shutil.rmtree(project.folder)
    project.apply()
    assert (tmp_path / "cached again").read_text() == TWO


def test_a_file_that_cannot_be_written_leaves_the_others_alone(project):
    (project.root / "sub" / "new.txt").mkdir(parents=True)
    with pytest.raises(BootstrapError, match="is a folder"):
        project.apply()
    assert project.files() == ORIGINAL


def test_renames_modes_and_binary_files(project, tmp_path):
    shutil.rmtree(project.folder)
    draft = tmp_path / "draft"
    commit(draft, ORIGINAL)
    git(draft, "mv", "a.txt", "c.txt")
    (draft / "b.txt").chmod(0o755)
    (draft / "d.bin").write_bytes(b"\0\xff")
    git(draft, "add", "--all")
    project.add("1.patch", git(draft, "diff", "--cached", "--binary") + "\n\n")
    project.apply()
    assert os.access(project.root / "b.txt", os.X_OK)
    assert (project.root / "d.bin").read_bytes() == b"\0\xff"
    assert (project.root / "c.txt").exists() and not (project.root / "a.txt").exists()
    shutil.rmtree(project.folder)
    project.apply()
    assert project.files() == ORIGINAL
    assert not os.access(project.root / "b.txt", os.X_OK)


@pytest.fixture
def plain(tmp_path):
    return Project(write_files(tmp_path / "tree", ORIGINAL), tmp_path / "patches")


def test_a_patch_as_an_editor_saves_it(plain):
    path = plain.folder / "0002-two.patch"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    plain.apply()
    assert plain.files() == PATCHED


@pytest.mark.parametrize(
    "text, message",
    [
        ("only words\n", "0003-bad.patch is not a valid patch"),
        (diff("b.txt", BASE, ONE)[:-16], "0003-bad.patch is not a valid patch"),
        (diff("../escaped.txt", None, "x\n"), "outside the tree"),
    ],
)
def test_bad_patches_are_refused(plain, text, message):
    plain.add("0003-bad.patch", text)
    with pytest.raises(BootstrapError, match=message):
        plain.apply()
    assert plain.files() == ORIGINAL


def test_an_opt_in_patch_waits_to_be_named(plain):
    plain.add("0003-risky.patch", "Opt-In: untried\n\n" + diff("b.txt", BASE, ONE))
    assert plain.apply()[2] == "0003-risky.patch: LEFT OUT (opt-in)"
    assert plain.apply("0003")[2] == "0003-risky.patch: APPLIED"
    assert plain.files()["b.txt"] == ONE
    with pytest.raises(BootstrapError, match="no patch 0004"):
        plain.apply("0004")


def test_an_installed_package_takes_the_patches_to_its_own_files(tmp_path):
    root = write_files(tmp_path / "site-packages" / "package", ORIGINAL)
    texts = {"1.patch": diff("python/package/a.txt", BASE, ONE), "2.patch": diff("x.cc", BASE, ONE)}
    series = patching.load_series(write_files(tmp_path / "patches", texts))
    report = patching.apply(Tree(root, "python/package/", origin="1.0"), series)
    assert report.states == {"1.patch": State.PENDING, "2.patch": State.SOURCE_ONLY}
    assert (root / "a.txt").read_text() == ONE

    write_files(root, {"a.txt": BASE + "newer\n"})
    patching.apply(Tree(root, "python/package/", origin="2.0"), series)
    assert (root / "a.txt").read_text() == ONE + "newer\n"


def test_committed_patches_stay_and_git_is_left_alone(tmp_path):
    head = commit(tmp_path / "tree", ORIGINAL)
    project = Project(tmp_path / "tree", tmp_path / "patches")
    project.apply()
    assert git(project.root, "status", "--short").split() == ["M", "a.txt", "??", "sub/"]
    assert git(project.root, "rev-parse", "HEAD") == head
    commit(project.root)
    assert project.apply() == [f"0001-one.patch: {SKIPPED}", f"0002-two.patch: {SKIPPED}"]
    assert project.files() == PATCHED


def test_a_patch_reaches_into_a_submodule(tmp_path):
    commit(tmp_path / "inner", ORIGINAL)
    commit(tmp_path / "tree", submodules={"llvm": tmp_path / "inner"})
    folder = write_files(tmp_path / "patches", {"1.patch": diff("llvm/a.txt", BASE, ONE)})
    patching.apply(Tree(tmp_path / "tree"), patching.load_series(folder))
    assert (tmp_path / "tree/llvm/a.txt").read_text() == ONE
    patching.apply(Tree(tmp_path / "tree"), [])
    assert (tmp_path / "tree/llvm/a.txt").read_text() == BASE

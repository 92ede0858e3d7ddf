import shutil

import pytest

from support.repositories import commit, git
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import gitsource


@pytest.fixture
def remote(tmp_path):
    """A project with history and two submodules, one nested and at a relative address."""
    remotes = tmp_path / "remotes"
    commit(remotes / "leaf", {"leaf.txt": "leaf"})
    commit(remotes / "llvm", {"llvm.txt": "old"})
    commit(remotes / "llvm", {"llvm.txt": "pinned"}, {"leaf": remotes / "leaf"})
    commit(remotes / "large", {"large.txt": "large"})
    commit(remotes / "project", {"a.txt": "old"})
    links = {"llvm": "../llvm", "third party/large": remotes / "large"}
    pinned = commit(remotes / "project", {"a.txt": "pinned"}, links)
    commit(remotes / "project", {"a.txt": "newer"})
    commit(remotes / "llvm", {"llvm.txt": "newer"})
    return f"file://{remotes}/project", pinned


def test_only_the_commit_and_the_named_submodule_are_fetched(remote, tmp_path):
    tree = tmp_path / "tree"
    gitsource.checkout(*remote, tree, ["llvm"])
    assert (tree / "a.txt").read_text() == (tree / "llvm/llvm.txt").read_text() == "pinned"
    for folder in (tree, tree / "llvm"):
        assert git(folder, "rev-list", "--count", "--all", "HEAD") == "1"
    assert not any((tree / "third party/large").iterdir())
    assert git(tree, "status", "--short") == ""


def test_all_submodules_are_fetched_recursively(remote, tmp_path):
    gitsource.checkout(*remote, tmp_path / "tree", [gitsource.ALL])
    assert (tmp_path / "tree/llvm/leaf/leaf.txt").exists()
    assert (tmp_path / "tree/third party/large/large.txt").exists()


def test_a_finished_checkout_needs_no_remote_and_keeps_edits(remote, tmp_path):
    tree = tmp_path / "tree"
    gitsource.checkout(*remote, tree, ["llvm"])
    (tree / "a.txt").write_text("mine")
    shutil.rmtree(tmp_path / "remotes")
    gitsource.checkout(*remote, tree, ["llvm"])
    assert (tree / "a.txt").read_text() == "mine"


def test_an_interrupted_fetch_is_finished(remote, tmp_path):
    tree = tmp_path / "tree"
    git(tmp_path, "init", tree)
    (tree / ".git/shallow.lock").touch()
    (tree / "a.txt").write_text("half")
    gitsource.checkout(*remote, tree)
    assert (tree / "a.txt").read_text() == "pinned"


def test_failures_name_their_cause(remote, tmp_path):
    url, pinned = remote
    with pytest.raises(BootstrapError, match=f"cannot fetch commit {'1' * 40} from {url}"):
        gitsource.checkout(url, "1" * 40, tmp_path / "wrong")
    with pytest.raises(BootstrapError, match="is not in the store"):
        gitsource.checkout(url, pinned, tmp_path / "offline", offline=True)
    with pytest.raises(BootstrapError, match="has no submodule mlir"):
        gitsource.checkout(url, pinned, tmp_path / "tree", ["mlir"])


def test_credentials_stay_out_of_errors(tmp_path):
    with pytest.raises(BootstrapError, match=":1/x") as caught:
        gitsource.checkout("http://me:secret@127.0.0.1:1/x", "1" * 40, tmp_path / "tree")
    assert "secret" not in str(caught.value)

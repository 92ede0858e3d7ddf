"""Carries fetched commits to another store, and tells what a fetched tree has gained."""

import os
import shutil
from pathlib import Path
from typing import IO

from triton_riscv_bootstrap import files, process
from triton_riscv_bootstrap.errors import CommandError
from triton_riscv_bootstrap.fetch.gitsource import FETCHED
from triton_riscv_bootstrap.patching.scratch import git, git_output, split_paths


def fetched_submodules(tree: Path, commit: str) -> dict[str, str]:
    """Path to commit, for those that are checked out, at any depth and outermost first."""
    found = {}
    for entry in split_paths(git_output(tree, "ls-tree", "-r", "-z", commit)):
        description, _, path = entry.partition("\t")
        _, kind, pinned = description.split()
        if kind == "commit" and (tree / path / ".git").exists():
            found[path] = pinned
            found |= {f"{path}/{p}": c for p, c in fetched_submodules(tree / path, pinned).items()}
    return found


def export_pack(tree: Path, commit: str, pack: Path) -> None:
    """The commit and its files, without its history."""
    from git import Repo

    listing = pack.with_suffix(".objects")
    listing.write_bytes(git_output(tree, "rev-list", "--objects", "--max-count=1", commit))
    with Repo(tree) as repository, listing.open("rb") as names, pack.open("wb") as output:
        repository.git.pack_objects("--stdout", "--quiet", istream=names, output_stream=output)


def import_pack(tree: Path, commit: str, content: IO[bytes]) -> bool:
    """Leaves `tree` as a shallow fetch of `commit` would. Tells whether the pack held it whole."""
    database = tree / ".git"
    if (database / "HEAD").exists() and not git(tree, "rev-parse", "--verify", FETCHED).returncode:
        return True
    for stale in database.rglob("*.lock"):  # a killed git's, as the fetch never finished
        stale.unlink()
    process.run(["git", "init", "--quiet", tree])
    pack = database / f"objects/pack/pack-{commit}.pack"
    with pack.open("wb") as output:
        shutil.copyfileobj(content, output, 2**20)
    files.write_atomically(database / "shallow", f"{commit}\n")
    try:
        process.run(["git", "index-pack", pack], cwd=tree)
        process.run(["git", "rev-list", "--objects", "--quiet", commit], cwd=tree)
    except CommandError:
        for path in (pack.with_suffix(".idx"), pack, database / "shallow"):
            path.unlink(missing_ok=True)
        return False
    process.run(["git", "update-ref", FETCHED, commit], cwd=tree)
    return True


def own_work(tree: Path) -> str:
    """Commits, branches or stashes that were made there, or edits in a submodule."""
    commit = os.fsdecode(git_output(tree, "rev-parse", FETCHED)).strip()
    for path in (".", *fetched_submodules(tree, commit)):
        if git_output(tree / path, "rev-list", "--all", "--reflog", "HEAD", "--not", FETCHED):
            return "it has commits or stashes of its own"
        if path != "." and git_output(tree / path, "status", "--porcelain"):
            return f"its submodule {path} is edited"
    return ""


def unlike_head(tree: Path) -> set[str]:
    """The files and links that were changed or added, whether or not git ignores them."""
    prefixes = ["", *(f"{path}/" for path in fetched_submodules(tree, "HEAD"))]
    databases = tuple(f"{prefix}.git/" for prefix in prefixes)
    found = {name for name, _ in files.walk(tree) if not f"{name}/".startswith(databases)}
    for prefix in prefixes:
        committed = git_output(tree / prefix, "ls-tree", "-r", "-z", "--name-only", "HEAD")
        changed = git_output(
            tree / prefix, "diff", "-z", "--name-only", "--ignore-submodules", "HEAD"
        )
        found -= {prefix + name for name in split_paths(committed)}
        found |= {prefix + name for name in split_paths(changed)}
    return found

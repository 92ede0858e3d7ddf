"""Finds what no checkout uses. Only what bears the store's own marks, unchanged, counts."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from triton_riscv_bootstrap import files, patching, store
from triton_riscv_bootstrap.building import steps, trees
from triton_riscv_bootstrap.engine import status
from triton_riscv_bootstrap.engine.store_users import Use
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import git_objects
from triton_riscv_bootstrap.store import Store

_KEYED = r"[a-z0-9_-]+-[0-9a-f]{16}"
_TOOLS_OWN = (".triton-riscv-patches/", "subprojects/.wraplock")  # the second is Meson's
_LEFTOVER = re.compile(rf"{_KEYED}(\.partial|\.removed)+|[0-9a-f]{{64}}\.removed")


@dataclass(frozen=True)
class Unused:
    path: Path
    work: str = ""  # the user's work in it, which is why it stays


def find(root: Store, use: Use) -> list[Unused]:
    def unused(folder: Path) -> Iterator[Path]:
        for path in sorted(folder.glob("*")):
            if not path.is_symlink() and str(path.relative_to(root.root)) not in use.paths:
                yield path

    found = []
    for folder, judge in (
        (root.results, _result),
        (root.downloads, _download),
        (root.sources, _fetched_tree),
    ):
        for path in unused(folder):
            if _LEFTOVER.fullmatch(path.name):
                found.append(Unused(path))
            elif path.is_dir() and (work := judge(path)) is not None:
                found.append(Unused(path, work))
    found += _builds(root, use)
    # Each scratch folder bears the name of the lock that guards it.
    found += [Unused(p) for p in unused(root.scratch) if (root.root / "locks" / p.name).exists()]
    # The first two serve only `lock`. ccache bounds its own size, and serves rebuilds.
    caches = ["conda", "uv", *([] if use.built else ["ccache", "triton"])]
    return found + [Unused(path) for path in unused(root.caches) if path.name in caches]


def label(root: Store, path: Path) -> str:
    """A download's folder bears its digest, which tells people less than the file's name."""
    inside = [file.name for file in path.glob("*")] if path.parent == root.downloads else []
    return (
        f"downloads/{path.name[:8]}.../{inside[0]}" if inside else str(path.relative_to(root.root))
    )


def size(path: Path) -> int:
    below = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
    return sum(os.lstat(name).st_size for name in below) if path.is_dir() else path.stat().st_size


# Each of these gives None for what is not ours, else the user's work in it, if any.


def _result(path: Path) -> str | None:
    listing = files.read_json(path / store.RECORDS / "files.json")
    if not re.fullmatch(_KEYED, path.name) or listing is None:
        return None
    present = {name for name, _ in files.walk(path) if not name.startswith(store.RECORDS)}
    changed = present - listing.keys() | present & set(store.damaged_files(path))
    return f"changed or added: {status.listing(sorted(changed))}" if changed else ""


def _download(path: Path) -> str | None:
    if not re.fullmatch("[0-9a-f]{64}", path.name):
        return None
    whole = [file for file in path.iterdir() if file.suffix != ".partial"]
    other = [file.name for file in whole if not store.download_is_intact(file)]
    is_just_damaged = len(whole) == 1 and whole[0].is_file()
    return f"added: {status.listing(other)}" if other and not is_just_damaged else ""


def _fetched_tree(path: Path) -> str | None:
    if not re.fullmatch(_KEYED, path.name):
        return None
    try:
        tree = patching.Tree(path)
        if tree.is_git:
            if work := git_objects.own_work(path):
                return work
        elif not (path / trees.UNPACKED).exists():
            is_unfinished_fetch = [entry.name for entry in path.iterdir()] == [".git"]
            return "" if is_unfinished_fetch else None
        # The patches' status leaves out links, and what a tree ignores. A user may want those too.
        edited = git_objects.unlike_head(path) if tree.is_git else _written_since_unpacking(path)
        edited -= {name for patch in tree.recorded() for name in patch.paths}
        if tree.is_git or tree.is_managed:
            edited.update(patching.status(tree, tree.recorded()).edited)
    except BootstrapError as error:
        return f"cannot tell whether it was edited: {error.cause}"
    return f"edited: {status.listing(sorted(edited))}" if edited else ""


def _written_since_unpacking(path: Path) -> set[str]:
    since = (path / trees.UNPACKED).stat().st_mtime_ns
    return {
        name
        for name, entry in files.walk(path)
        if entry.stat(follow_symlinks=False).st_ctime_ns > since and not name.startswith(_TOOLS_OWN)
    }


def _builds(root: Store, use: Use) -> list[Unused]:
    """Build folders, with the copies of a checkout's folders that they were made from."""
    found, copies = [], set()
    for path in sorted(root.builds.glob("*")):
        stamp = files.read_json(path / steps.STAMP)
        if path.is_symlink() or not stamp:
            continue
        source = Path(stamp["source tree"])
        if not any(f"{path.name}-".startswith(f"{name}-") for name in use.built):
            found.append(Unused(path))
            if source.parent == root.sources and not re.fullmatch(_KEYED, source.name):
                copies.add(source)
    return found + [Unused(path) for path in sorted(copies) if path.is_dir()]

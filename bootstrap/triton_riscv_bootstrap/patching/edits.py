"""Turn the edits in a tree into patches."""

import re
from collections.abc import Collection
from pathlib import Path

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching.scratch import File, Files, difference
from triton_riscv_bootstrap.patching.series import Patch, load_series
from triton_riscv_bootstrap.patching.states import apply_locked, replay, status, wanted
from triton_riscv_bootstrap.patching.tree import Tree, replace_files


def _unedited(tree: Tree, patches: list[Patch]) -> Files:
    """What the edited files would hold with `patches` alone."""
    edited = status(tree, patches).edited
    names = {*edited, *(path for patch in patches for path in patch.paths)}
    result = replay(tree.original(names), patches).result
    return {name: result[name] for name in edited}


def unsaved_edits(tree: Tree) -> bytes:
    """The edits, as a patch to follow the applied series."""
    before = _unedited(tree, tree.recorded())
    return difference(before, tree.read(before)) if before else b""


def undo_edits(tree: Tree, patches: list[Patch]) -> None:
    """Back to `patches` alone. Only for edits that are safe elsewhere."""
    with tree.locked():
        tree.write(_unedited(tree, tree.recorded()))
        apply_locked(tree, patches)


def export(
    tree: Tree, folder: Path, opted_in: Collection[str] = (), *, name: str | None = None
) -> list[str]:
    """Refresh the series in `folder` so that it yields the tree as it is; say what was written.

    An edit goes into the last patch that changes its file, where no later patch can collide with
    it. Edits to other files, or all of them if `name` is given, become a new last patch.
    """
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise BootstrapError(
            f"{name!r} cannot name a patch", "use letters, digits, dots and hyphens"
        )
    with tree.locked():
        series = load_series(folder, opted_in)
        edited = apply_locked(tree, series).edited
        patches = wanted(tree, series)
        names = {*edited, *(path for patch in patches for path in patch.paths)}
        current, played = tree.read(names), replay(tree.original(names), patches)
        ours = [patch for patch in patches if patch.name not in played.contained]
        owners = {} if name else {path: patch for patch in ours for path in patch.paths}

        files: dict[Path, File | None] = {}
        messages = []
        for patch, before, after in zip(patches, played.steps, played.steps[1:], strict=False):
            edits = {path: current[path] for path in edited if owners.get(path) == patch}
            if not edits:
                continue
            diff = difference(
                {path: before[path] for path in patch.paths},
                {path: after[path] for path in patch.paths} | edits,
            )
            if diff:
                files[folder / patch.name] = File(patch.description + diff)
                messages.append(f"{patch.name}: REFRESHED ({', '.join(edits)})")
            else:
                files[folder / f"{patch.name}.dropped"] = File(patch.text)
                files[folder / patch.name] = None
                messages.append(f"{patch.name}: DROPPED (now empty; kept as {patch.name}.dropped)")

        if rest := [path for path in edited if path not in owners]:
            title = re.sub(r"\.(patch|diff)$", "", name or "local-changes")
            diff = difference(
                {path: played.result[path] for path in rest}, {path: current[path] for path in rest}
            )
            filename = _next_name(series, title)
            files[folder / filename] = File(
                f"Subject: {title.replace('-', ' ')}\n\n".encode() + diff
            )
            messages.append(f"{filename}: WRITTEN ({', '.join(rest)})")

        replace_files(files)
        remaining = {patch.name for patch in patches if files.get(folder / patch.name, True)}
        tree.record(wanted(tree, load_series(folder, remaining)))
        return messages


def _next_name(series: list[Patch], title: str) -> str:
    last = series[-1].name if series else "0000"
    number = re.match(r"\d+", last)
    following = f"{int(number[0]) + 1:0{len(number[0])}}-{title}.patch" if number else ""
    return following if following > last else f"{Path(last).stem}_{title}.patch"

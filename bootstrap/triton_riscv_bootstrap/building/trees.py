"""Source trees: what identifies one, and how it comes to be in the store."""

import fnmatch
import shutil
from collections.abc import Sequence
from pathlib import Path

from triton_riscv_bootstrap import files, store
from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.component import PlannedComponent
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import gitsource
from triton_riscv_bootstrap.model.lockfile import LockedFile

LITTER = (".*", "*/.*", "*~", "*#", "*.orig", "*.rej", "*.pyc", "build/*")
_FILE = "file "
UNPACKED = ".triton-riscv-unpacked"  # in a tarball's tree; what is newer than this was edited


def inputs(recipe: PlannedComponent) -> dict[str, str]:
    """The key's inputs that stand for the tree and its patches."""
    if recipe.own_tree:
        if recipe.kind == "system":
            return {}  # its recipe's inputs say which installation it is
        return {"own tree": str(recipe.own_tree), **patches.own_tree_inputs(recipe.own_tree)}
    found = {}
    if recipe.pin.git:
        found["commit"] = recipe.pin.git.commit
        found["submodules"] = str(recipe.pin.git.submodules)
    if recipe.pin.archive:
        found["strip"] = str(recipe.pin.archive.strip)
    if recipe.pin.folder:
        digests = file_digests(_own_folder(recipe), recipe.pin.ignore)
        found |= {_FILE + name: digest for name, digest in digests.items()}
    elif recipe.kind != "system":
        found |= patches.inputs(recipe)
    if tree := fetched_tree(recipe):
        found |= patches.edit_inputs(tree)
    return found


def source_tree(steps: Steps) -> Path:
    """The component's sources, patched and ready to build."""
    recipe = steps.recipe
    if recipe.own_tree:
        steps.announce(f"use {recipe.own_tree} as it is")
        return recipe.own_tree
    if recipe.pin.folder:
        return _snapshot(steps)
    tree = fetch(steps)
    patches.apply_to_source(steps, tree)
    return tree


def file_digests(folder: Path, ignored: Sequence[str]) -> dict[str, str]:
    """Of the files that matter there: not those that editors and builds leave."""
    return _digests(folder, "", (*LITTER, *ignored))


def folder_digests(recipe: PlannedComponent) -> dict[str, str]:
    """Of the files of its `folder`, as they are in its key."""
    labelled = recipe.key_inputs.items()
    return {name.removeprefix(_FILE): digest for name, digest in labelled if name.startswith(_FILE)}


def _digests(folder: Path, label: str, ignored: tuple[str, ...]) -> dict[str, str]:
    return {
        label + name: files.file_digest(entry.path)
        for name, entry in files.walk(folder)
        if not any(fnmatch.fnmatch(name, pattern) for pattern in ignored)
    }


def _own_folder(recipe: PlannedComponent) -> Path:
    folder = recipe.workspace.find(recipe.pin.folder or "")
    if not folder.is_dir():
        location = ("components", recipe.name, recipe.kind, "folder")
        raise recipe.workspace.manifest.error(location, f"there is no folder {recipe.pin.folder}")
    return folder


def _snapshot(steps: Steps) -> Path:
    """A copy with exactly the files in the key, touched only where their content differs.

    So an edit during a build cannot spoil a result, and neither the checkout's path nor its
    timestamps cause any compiling.
    """
    recipe = steps.recipe
    original, copy = _own_folder(recipe), steps.store.sources / recipe.name
    steps.aliases[copy] = original
    if not steps.announce(f"mirror {original} to {copy}"):
        return copy
    copy.mkdir(parents=True, exist_ok=True)
    present = _digests(copy, _FILE, ())
    for label in present.keys() - recipe.key_inputs.keys():
        (copy / label.removeprefix(_FILE)).unlink()
    for label, digest in recipe.key_inputs.items():
        if label.startswith(_FILE) and present.get(label) != digest:
            name = label.removeprefix(_FILE)
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            files.remove(copy / name)
            shutil.copyfile(original / name, copy / name)
            (copy / name).chmod((original / name).stat().st_mode | 0o200)
            if files.file_digest(copy / name) != digest:
                raise BootstrapError(
                    f"{original / name} has just changed", "Run the command again."
                )
    return copy


def fetched_tree(recipe: PlannedComponent) -> Path | None:
    """Where the pinned commit or tarball goes, if the component is built from one."""
    pin = recipe.pin
    if recipe.kind != "source" or not (pin.git or pin.archive or pin.debian_source):
        return None
    pinned = [pin.git.commit] if pin.git else [file.sha256 for file in _tarballs(recipe)]
    identity = files.digest_of([_strip(recipe), *pinned])
    return recipe.workspace.store.sources / f"{recipe.name}-{identity[:16]}"


def fetch(steps: Steps) -> Path:
    """The pinned tree. One that is there already is left as it is, patches and edits included."""
    recipe = steps.recipe
    tree = fetched_tree(recipe)
    if tree is None:
        location = ("components", recipe.name, recipe.kind)
        cause = f"{recipe.name} needs one of folder, git, archive and debian-source"
        raise recipe.workspace.manifest.error(location, cause)
    if pin := recipe.pin.git:
        submodules = [gitsource.ALL] if pin.submodules is True else pin.submodules or []
        also = f", and likewise its submodules {' '.join(submodules)}" if submodules else ""
        if steps.announce(f"git fetch --depth=1 {pin.url} {pin.commit} into {tree}{also}"):
            offline = recipe.workspace.offline

            def say(message: str) -> None:
                steps.reporter.say(f"{recipe.name}: {message}")

            with steps.reporter.progress(f"{recipe.name}: git"):
                if recipe.workspace.bundle:
                    recipe.workspace.bundle.supply_commit(pin.commit, tree)
                gitsource.checkout(
                    pin.url, pin.commit, tree, submodules, offline=offline, report=say
                )
    elif not tree.exists():
        steps.remove(store.staging(tree))
        for tarball in _tarballs(recipe):
            steps.unpack(tarball, store.staging(tree), strip=_strip(recipe))
        if steps.announce(f"move it to {tree}"):
            (store.staging(tree) / UNPACKED).touch()
            store.staging(tree).rename(tree)
    return tree


def _tarballs(recipe: PlannedComponent) -> list[LockedFile]:
    return [file for file in recipe.files if file.registry in ("archive", "debian")]


def _strip(recipe: PlannedComponent) -> int:
    return recipe.pin.archive.strip if recipe.pin.archive else 1

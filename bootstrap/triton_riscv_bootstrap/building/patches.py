"""Joins a component to its series in patches/NAME: which tree it patches, and when."""

import hashlib
import os
from pathlib import Path

from triton_riscv_bootstrap import files, patching
from triton_riscv_bootstrap.building.component import SITE, PlannedComponent
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.patching import Patch, Tree
from triton_riscv_bootstrap.patching.headers import Layout
from triton_riscv_bootstrap.patching.scratch import git_output, split_paths


def folder_of(recipe: PlannedComponent) -> Path:
    """The series beside the manifest, else ours; a new series starts beside the manifest."""
    relative = f"patches/{recipe.name}"
    found = recipe.workspace.find(relative)
    return found if found.is_dir() else recipe.workspace.manifest.path.parent / relative


def series_of(recipe: PlannedComponent) -> list[Patch]:
    return patching.load_series(folder_of(recipe), recipe.list_option("patches"))


def is_package(recipe: PlannedComponent) -> bool:
    """Whether it installs a part of its source as it is, which can then be patched in place."""
    return recipe.kind in ("prebuilt", "portable") and bool(recipe.package_in_source)


def takes_patches(recipe: PlannedComponent) -> bool:
    pin = recipe.pin
    if recipe.kind == "source":
        return not recipe.own_tree and bool(pin.git or pin.archive or pin.debian_source)
    return is_package(recipe) and not recipe.own_tree


def applied_series(recipe: PlannedComponent) -> list[Patch]:
    """The patches that its result has."""
    if not takes_patches(recipe):
        return []
    enabled = [patch for patch in series_of(recipe) if patch.enabled]
    if recipe.kind == "source":
        return enabled
    inside = f"{recipe.package_in_source}/"
    paths = {patch: patch.placed(Layout()).paths for patch in enabled}
    return [patch for patch in enabled if all(name.startswith(inside) for name in paths[patch])]


def inputs(recipe: PlannedComponent) -> dict[str, str]:
    digests = patching.series_digests(series_of(recipe))
    return {f"patch {name}": digest for name, digest in digests.items()}


def installed_tree(recipe: PlannedComponent, prefix: Path) -> Tree | None:
    """The package in a result that takes the patches to its part of the source, if any."""
    if not is_package(recipe):
        return None
    root = prefix / SITE / Path(recipe.package_in_source).name
    return Tree(root, f"{recipe.package_in_source}/") if root.is_dir() else None


def apply_to_source(steps: Steps, root: Path) -> None:
    series = series_of(steps.recipe)
    if steps.dry_run:
        _announce(steps, [patch for patch in series if patch.enabled], root)
    elif (tree := Tree(root)).is_managed or series:
        _apply(steps, tree, series)


def apply_to_package(steps: Steps) -> None:
    recipe = steps.recipe
    if steps.dry_run:
        _announce(steps, applied_series(recipe), recipe.prefix / SITE)
    elif tree := installed_tree(recipe, recipe.prefix):
        _apply(steps, tree, series_of(recipe))


def _announce(steps: Steps, series: list[Patch], root: Path) -> None:
    for patch in series:
        steps.announce(f"apply {patch.name} to {root}")


def _apply(steps: Steps, tree: Tree, series: list[Patch]) -> None:
    for line in patching.apply(tree, series).lines(acted=True):
        steps.reporter.say(f"{steps.recipe.name}: {line}")


def edit_inputs(root: Path) -> dict[str, str]:
    """Edits to a tree in the store decide a result as much as the patches do."""
    if not root.is_dir() or not ((tree := Tree(root)).is_git or tree.is_managed):
        return {}
    return _digests(tree, patching.status(tree, tree.recorded()).edited)


def own_tree_inputs(root: Path) -> dict[str, str]:
    """What tells that a tree of the user's has changed. It is only read."""
    tree = Tree(root)
    if not tree.is_git:
        listed = ((n, entry.stat(follow_symlinks=False)) for n, entry in files.walk(root))
        stamps = [(n, s.st_size, s.st_mtime_ns) for n, s in listed if not _is_output(n)]
        return {"own tree's content": files.digest_of(stamps)}
    found = {"commit": os.fsdecode(git_output(root, "rev-parse", "HEAD")).strip()}
    found |= _digests(tree, tree.changed())
    entries = split_paths(git_output(root, "ls-files", "--stage", "-z"))
    for name in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
        if (root / name / ".git").exists():
            found[f"submodule {name}"] = files.digest_of(own_tree_inputs(root / name))
    return found


def _is_output(name: str) -> bool:
    top = name.partition("/")[0]
    return top.startswith(".") or top in ("build", "compile_commands.json") or ".egg-info/" in name


def _digests(tree: Tree, names: list[str]) -> dict[str, str]:
    return {
        f"edit to {name}": hashlib.sha256(file.content).hexdigest() if file else "deleted"
        for name, file in tree.read(names).items()
    }


def rescue_edits(recipe: PlannedComponent, result: Path) -> None:
    """Before a result is repaired or left behind, saves what the user has edited in it."""
    tree = installed_tree(recipe, result)
    if tree and (edits := patching.unsaved_edits(tree)):
        name = f"{recipe.name}-{hashlib.sha256(edits).hexdigest()[:12]}.patch"
        path = recipe.workspace.store.root / "unsaved-edits" / name
        files.write_atomically(path, os.fsdecode(edits))
        recipe.workspace.reporter.notice(
            f"{recipe.name}: the installed package had edits that no patch holds; they are saved "
            f"as {path}. To keep using them, move that file into {folder_of(recipe)}."
        )

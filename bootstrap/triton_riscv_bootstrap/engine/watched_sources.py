"""What the backend compares with the checkout, to tell when the tools are out of date.

backend/triton_riscv/staleness.py reads these entries of the tools file.
"""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.building import patches, trees
from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace


def describe(workspace: Workspace, plan: list[Recipe], root: Path) -> dict[str, Any]:
    def reference(path: Path) -> str:
        """A checkout's own environment moves along with it."""
        moves_along = root.parent == project.ROOT and path.is_relative_to(project.ROOT)
        return os.path.relpath(path, root / project.SHARE) if moves_along else str(path)

    shaping = [recipe for recipe in plan if recipe.shapes_code]
    folders = [
        {"path": reference(folder), "ignore": [*trees.LITTER, *ignored], "files": digests}
        for recipe in shaping
        for folder, ignored, digests in _folders(recipe)
        if not folder.is_relative_to(project.PACKAGE)  # an installed wheel is not edited
    ]
    found: dict[str, Any] = {"folders": folders}
    if project.IS_CHECKOUT:
        lock = workspace.lock
        locked = {file.sha256 for entry in lock.entries.values() for file in entry.files}
        pins = {f.sha256: f.name for recipe in shaping for f in recipe.files if f.sha256 in locked}
        found["lock"] = {"path": reference(lock.path), "pins": pins}
    found["packages"] = {
        name: str(recipe.result / SITE / name)
        for recipe in shaping
        if recipe.shadows and recipe.kind != "system"
        for name in [Path(recipe.package_in_source).name or recipe.name]
    }
    return found


def _folders(recipe: Recipe) -> Iterator[tuple[Path, list[str], dict[str, str]]]:
    if recipe.pin.folder and not recipe.own_tree:
        folder = recipe.workspace.find(recipe.pin.folder)
        yield folder, recipe.pin.ignore, trees.folder_digests(recipe)
    elif patches.takes_patches(recipe):
        folder = patches.folder_of(recipe)
        series = patches.series_of(recipe)
        ignored = ["*.md", "*.dropped", *(glob.escape(p.name) for p in series if not p.enabled)]
        yield folder, ignored, trees.file_digests(folder, ignored) if folder.is_dir() else {}

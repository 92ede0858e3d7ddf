"""Finds the patches beside a manifest that no build would apply."""

import re
from collections.abc import Iterator
from pathlib import Path

from triton_riscv_bootstrap import patching
from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.model.manifest import did_you_mean

# Put aside on purpose, or left by an editor.
_SET_ASIDE = re.compile(r"(^|/)[.#]|(~|\.(dropped|disabled|bak|orig|rej|md|rst))$", re.IGNORECASE)
_NAMED_AS_A_PATCH = re.compile(r"\.(patch|diff)(\.|$)", re.IGNORECASE)
_HUNK = re.compile(rb"^(diff --git |@@ -\d)", re.MULTILINE)


def find(workspace: Workspace, plan: list[Recipe]) -> Iterator[str]:
    """One line for each, with the reason."""
    root = workspace.manifest.path.parent / "patches"
    components, planned = list(workspace.manifest.components), {r.name: r for r in plan}
    for entry in sorted(root.glob("*")):
        inside = sorted(entry.rglob("*")) if entry.is_dir() else [entry]
        found = [path for path in inside if _is_patch(path, str(path.relative_to(root)))]
        if not found:
            continue
        if not entry.is_dir():
            yield f"{entry} is not applied: it belongs in patches/COMPONENT/"
        elif entry.name not in components:
            close = did_you_mean(entry.name, components)
            yield f"{entry} is not applied: the manifest has no component {entry.name!r}{close}"
        elif (recipe := planned.get(entry.name)) and (why := _refusal(recipe)):
            yield f"{entry} is not applied: {why}"
        else:
            series = patching.patch_files(entry)
            why = f"a series is the *.patch and *.diff files directly in patches/{entry.name}/"
            yield from (f"{path} is not applied: {why}" for path in found if path not in series)


def _is_patch(path: Path, relative: str) -> bool:
    if not path.is_file() or _SET_ASIDE.search(relative):
        return False
    with path.open("rb") as file:
        return bool(_NAMED_AS_A_PATCH.search(path.name) or _HUNK.search(file.read(2**16)))


def _refusal(recipe: Recipe) -> str:
    if patches.takes_patches(recipe) or recipe.own_tree:  # `patch apply` serves the user's tree
        return ""
    if recipe.pin.folder:
        return f"{recipe.name} is built from the folder {recipe.pin.folder}; edit that instead"
    return f"{recipe.name} ({recipe.kind}) is not built from fetched sources"

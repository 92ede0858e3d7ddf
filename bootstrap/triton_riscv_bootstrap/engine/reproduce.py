"""Makes components again in a second store, and compares each file with the first result's."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from triton_riscv_bootstrap import files, store
from triton_riscv_bootstrap.building import trees
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import execute, plan
from triton_riscv_bootstrap.store import Store

_NAME = "second.store"  # of its lock and its scratch folder; no component's name has a dot


@dataclass(frozen=True)
class Difference:
    first: Path
    second: Path
    file: str
    how: str
    others: int  # how many more files differ

    def __str__(self) -> str:
        more = f", and {self.others} more files differ" if self.others else ""
        return f"{self.file} {self.how}{more}\n    first:  {self.first}\n    second: {self.second}"


def why_not_comparable(recipe: Recipe) -> str | None:
    if recipe.kind == "system":
        return "it is the system's"
    return None if recipe.relocatable else "its files name their store"


def rebuild(workspace: Workspace, chosen: list[Recipe]) -> dict[str, Difference]:
    """The second store stays if anything differs, until the next rebuild or `gc`."""
    root = workspace.store.scratch / _NAME
    with workspace.store.lock(_NAME, workspace.reporter):
        files.remove(root)
        # A cache would only hand back what the first build made.
        second = replace(workspace, store=Store(root), launcher="none", binary_caches=[])
        _share_inputs(chosen, second.store)
        wanted = {other.name for recipe in chosen for other in recipe.closure()}
        again = {recipe.name: recipe for recipe in plan.make(second) if recipe.name in wanted}
        execute.run(second, list(again.values()), {})
        compared = ((r.name, _compare(r.result, again[r.name].result)) for r in chosen)
        differences = {name: difference for name, difference in compared if difference}
        if not differences:
            files.remove(root)
    return differences


def _share_inputs(chosen: list[Recipe], second: Store) -> None:
    """The downloads, the sources with their edits, and the needs that are not to be compared."""
    first = chosen[0].workspace.store
    second.root.mkdir(parents=True)
    first.downloads.mkdir(exist_ok=True)
    second.downloads.symlink_to(first.downloads)
    for recipe in {other for each in chosen for other in each.closure()}:
        if (tree := trees.fetched_tree(recipe)) and tree.exists():
            shutil.copytree(tree, second.sources / tree.name, symlinks=True)
        if recipe not in chosen and recipe.relocatable:
            copy = second.results / recipe.result.name
            shutil.copytree(recipe.result, copy, symlinks=True, copy_function=os.link)


def _compare(first: Path, second: Path) -> Difference | None:
    before, after = store.contents(first), store.contents(second)
    differing = sorted(name for name in before | after if before.get(name) != after.get(name))
    if not differing:
        return None
    name = differing[0]
    if name not in before or name not in after:
        how = f"is only in the {'first' if name in before else 'second'} result"
    else:
        how = _how_they_differ(first / name, second / name)
    return Difference(first, second, name, how, len(differing) - 1)


def _how_they_differ(first: Path, second: Path) -> str:
    if first.is_symlink() or second.is_symlink():
        return "differs as a link"
    one, other = first.read_bytes(), second.read_bytes()
    if one == other:
        return "differs in being executable"
    shared = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return f"differs from offset {next(shared, min(len(one), len(other)))}"

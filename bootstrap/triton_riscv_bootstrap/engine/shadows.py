"""Finds other copies of the pinned Python packages that an environment's Python can see."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace

# For each package, the copy that an import would take and then all others. None is imported.
_PROBE = """
import importlib.machinery, importlib.util, json, sys
def copies(name):
    others = (importlib.machinery.PathFinder.find_spec(name, [path]) for path in sys.path)
    specs = [importlib.util.find_spec(name), *others]
    return [spec.origin for spec in specs if spec and spec.origin]
print(json.dumps({name: copies(name) for name in sys.argv[1:]}))
"""


@dataclass(frozen=True)
class Shadow:
    text: str
    advice: str
    is_fault: bool  # the user's packages may come first, but not before one that `shadows`


def find(workspace: Workspace, plan: list[Recipe]) -> Iterator[Shadow]:
    python = workspace.environment / "bin/python"
    pinned = {name: recipe for recipe in plan for name in _packages(recipe)}
    if not pinned or not python.exists():
        return
    # With the user's variables, as PYTHONPATH is one way to hide a package.
    done = subprocess.run([python, "-B", "-P", "-c", _PROBE, *pinned], capture_output=True)
    if done.returncode:
        return  # a broken environment is reported as that
    for name, origins in json.loads(done.stdout.splitlines()[-1]).items():
        recipe = pinned[name]
        paths = [Path(origin).resolve() for origin in origins]
        others = [path for path in paths if not path.is_relative_to(workspace.store.results)]
        if not others:
            continue
        where = others[0].parent if others[0].stem == "__init__" else others[0]
        ours = f"the pinned {name} {recipe.version}"
        if others[0] == paths[0]:
            advice = f"Uninstall it, or take it off PYTHONPATH, to use {ours}."
            yield Shadow(
                f"{where} shadows {ours}: Python imports it instead", advice, recipe.shadows
            )
        elif recipe.shadows and others[0].is_relative_to(workspace.environment.resolve()):
            advice = f"Uninstall it or, to use it, bootstrap with --source {recipe.name}=system."
            yield Shadow(f"{where} is installed but not used: {ours} comes first", advice, False)


def _packages(recipe: Recipe) -> list[str]:
    """Those that the manifest names, as far as the environment has them."""
    if recipe.kind == "system" or not recipe.python_paths():
        return []
    names = {recipe.name, *(Requirement(wheel).name for wheel in recipe.pin.wheels)}
    site = recipe.shared_folder / recipe.name / SITE
    modules = sorted({name.lower().replace("-", "_") for name in names})
    return [name for name in modules if (site / name).is_dir() or (site / f"{name}.py").is_file()]

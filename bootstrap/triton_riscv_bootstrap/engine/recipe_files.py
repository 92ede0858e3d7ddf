"""Loads recipes from their folders."""

import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.manifest import Kind


def load(path: Path, kind: Kind) -> type[Recipe] | None:
    found = getattr(_import(path), kind.capitalize(), None)
    return found if isinstance(found, type) and issubclass(found, Recipe) else None


@cache
def _import(path: Path) -> ModuleType:
    name = f"triton_riscv_recipe_{files.digest_of(str(path))[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through Python's bytecode cache, which can miss an edit that the key sees.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise BootstrapError(
            f"cannot load the recipe {path}: {type(error).__name__}: {error}",
            "Correct the recipe; docs/recipes.md describes them.",
        ) from error
    return module

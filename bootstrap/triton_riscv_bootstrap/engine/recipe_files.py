"""Loads recipes from their folders, and tells which of their code decides a result."""

import ast
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.manifest import KINDS, Kind

_CLASS_NAMES = {kind.capitalize() for kind in KINDS}
# These only look at a result, so changing them is no reason to build it again.
_OBSERVERS = {
    "verify",
    "check_environment",
    "prerequisites",
    "tools",
    "programs",
    "variables",
    "preloads",
    "python_paths",
}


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


def code_digest(recipe_class: type[Recipe]) -> str:
    """Covers the class and its bases; not comments, imports or the other kinds of source."""
    bases = [base for base in recipe_class.__mro__ if base not in Recipe.__mro__]
    used = {base.__name__ for base in bases}
    paths = dict.fromkeys(Path(sys.modules[base.__module__].__file__ or "") for base in bases)
    return files.digest_of([_deciding_lines(path, used) for path in paths])


def _deciding_lines(path: Path, used_classes: set[str]) -> list[str]:
    text = path.read_text("utf-8-sig")
    ignored: set[int] = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.stmt) and _is_irrelevant(node, used_classes):
            ignored.update(range(node.lineno, (node.end_lineno or 0) + 1))
    lines = (line for number, line in enumerate(text.split("\n"), 1) if number not in ignored)
    return [line for line in lines if line.strip() and not line.strip().startswith("# ")]


def _is_irrelevant(node: ast.stmt, used_classes: set[str]) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
        case ast.ClassDef(name=name):
            return name in _CLASS_NAMES - used_classes
        case ast.FunctionDef(name=name):
            return name in _OBSERVERS and node.col_offset > 0
    return False

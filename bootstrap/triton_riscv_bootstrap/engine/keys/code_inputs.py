"""The part of a key that stands for code: the recipe, and each module that its build reaches."""

import sys
from functools import cache
from pathlib import Path

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import trees
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.engine.keys import code_shape
from triton_riscv_bootstrap.engine.keys.code_shape import LOOSE, PACKAGE, Code
from triton_riscv_bootstrap.model.manifest import KINDS

LABEL = "code "
_STEPS = f"{PACKAGE}.building.steps"
# These choose, report or check, and what they choose is in the key by its value.
_BYSTANDERS = (
    *("building.jobs", "building.prerequisites", "building.workspace", "engine", "errors"),
    *("fetch.addresses", "model", "project", "report", "store"),
)


def of(recipe: Recipe, path: Path, *, has_patches: bool) -> dict[str, str]:
    """`path` is the recipe's file."""
    idle = {
        "patching": not has_patches,
        "fetch.gitsource": not recipe.pin.git,
        "fetch.archives": not recipe.files,
    }
    reach = _Reach([*_BYSTANDERS, *(name for name, is_idle in idle.items() if is_idle)])
    own = code_shape.read(path, "")
    reach.visit(own, recipe.kind.capitalize())
    for base in type(recipe).__mro__[:-1]:
        if Path(getattr(sys.modules[base.__module__], "__file__", "")) != path:
            reach.follow(f"{base.__module__}.{base.__name__}", even_installed=True)

    other_kinds = {kind.capitalize() for kind in KINDS} - reach.names[own]
    inputs = {"recipe": _digest(own, frozenset(other_kinds))}
    for file, code in sorted(reach.files.items()):
        if code.statements:
            inputs[f"{LABEL}{file.parent.name}/{file.name}"] = _digest(code)
    if "__file__" in reach.names[own]:  # so it reads what lies beside it
        beside = trees.file_digests(path.parent, (path.name, "*.md"))
        inputs |= {f"recipe's {name}": digest for name, digest in beside.items()}
    return inputs


class _Reach:
    """Follows names from definition to definition, through imports."""

    def __init__(self, left_out: list[str]) -> None:
        self.left_out = tuple(f"{PACKAGE}.{name}." for name in left_out)
        self.files: dict[Path, Code] = {}
        self.names: dict[Code, set[str]] = {}

    def visit(self, code: Code, name: str) -> None:
        seen = self.names.setdefault(code, set())
        if name in seen:
            return
        seen.add(name)
        self._use(code, {LOOSE, *code.uses.get(name, ())})
        if name in code.imports:
            self.follow(code.imports[name])
        elif name not in code.uses:
            for module in code.stars:
                self.follow(f"{module}.{name}")

    def _use(self, code: Code, names: set[str]) -> None:
        for name in names:
            if name.startswith("."):
                self._step(name)
            elif "." in name:
                self.follow(name)
            else:
                self.visit(code, name)

    def _step(self, attribute: str) -> None:
        """Steps are reached through an argument, so they are known by their names alone."""
        path = code_shape.own_path(_STEPS)
        assert path
        steps = code_shape.read(path, "")
        seen = self.names.setdefault(steps, set())
        if attribute not in seen and attribute[1:] in steps.methods:
            seen.add(attribute)
            self.files[path] = steps
            self._use(steps, steps.methods[attribute[1:]])

    def follow(self, dotted: str, *, even_installed: bool = False) -> None:
        if dotted.startswith(f"{PACKAGE}."):
            module, rest = code_shape.split_own(dotted)
            path = None if f"{module}.".startswith(self.left_out) else code_shape.own_path(module)
            package = ""  # ours have no relative imports
        else:
            module, rest, path = _loaded(dotted, even_installed)
            package = sys.modules[module].__package__ or "" if path else ""
        if path:
            code, name = code_shape.read(path, package), rest.partition(".")[0]
            if name not in code.imports:  # else this file only passes the name on
                self.files[path] = code
            self.visit(code, name)


def _loaded(dotted: str, even_installed: bool) -> tuple[str, str, Path | None]:
    """A module of the user's own that a recipe has imported; libraries are taken as stable."""
    module, *rest = dotted.split(".")
    if module in sys.stdlib_module_names:
        return module, "", None
    while rest and f"{module}.{rest[0]}" in sys.modules:
        module += f".{rest.pop(0)}"
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    counts = path.suffix == ".py" and (even_installed or not is_installed)
    return module, ".".join(rest), path if counts else None


@cache
def _digest(code: Code, without: frozenset[str] = frozenset()) -> str:
    return files.digest_of([shape for name, shape in code.statements if name not in without])[:16]

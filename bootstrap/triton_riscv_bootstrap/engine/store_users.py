"""Records which parts of the store each checkout uses, so that `gc` can keep them.

An environment's record is one file with two names: in the store's `users`, and in the environment.
Its link count thus tells a checkout that has moved from one that was deleted.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building import trees
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.store import Store

FORMAT = 1
_IN_ENVIRONMENT = project.SHARE / "uses.json"
_MOVED = "moved"


@dataclass(frozen=True)
class Use:
    paths: set[str]  # relative to the store
    built: set[str]  # components whose build folders make the next rebuild incremental

    def __or__(self, other: "Use") -> "Use":
        return Use(self.paths | other.paths, self.built | other.built)


def of_plan(plan: list[Recipe]) -> Use:
    paths = set()
    for recipe in plan:
        store = recipe.workspace.store
        used = [recipe.result, trees.fetched_tree(recipe)]
        used += [store.downloads / file.sha256 for file in recipe.files]
        paths |= {str(path.relative_to(store.root)) for path in used if path}
    return Use(paths, {recipe.name for recipe in plan if recipe.kind == "source"})


def of_environment(environment: Path) -> Use:
    components = read_state(environment).get("components", {})
    paths = set()
    for component in components.values():
        paths.add(f"results/{Path(component['result']).name}")
        inputs = component["inputs"].items()
        paths |= {f"downloads/{value}" for label, value in inputs if label.startswith("download ")}
    return Use(paths, {name for name, found in components.items() if found["source"] == "source"})


def _record(workspace: Workspace, plan: list[Recipe]) -> dict[str, Any]:
    use = of_plan(plan)
    return {
        "format": FORMAT,
        "store": str(workspace.store.root),
        "environment": str(workspace.environment),
        "paths": sorted(use.paths),
        "built": sorted(use.built),
    }


def _path(workspace: Workspace, kind: str, only: str | None = None) -> Path:
    name = f"{kind}-{files.digest_of(str(workspace.environment))[:12]}"
    return workspace.store.users / f"{name}{f'-{only}' if only else ''}.json"


def record_plan(workspace: Workspace, plan: list[Recipe], only: str | None) -> None:
    """Before any work, so that a build that fails or is interrupted can still be resumed."""
    record = _record(workspace, plan)
    if only or files.read_json(_path(workspace, "environment")) != record:
        manifest = {"manifest": str(workspace.manifest.path)}
        files.write_json(_path(workspace, "plan", only), record | manifest)


def record_environment(workspace: Workspace, plan: list[Recipe]) -> None:
    record = _record(workspace, plan)
    ours, theirs = _path(workspace, "environment"), workspace.environment / _IN_ENVIRONMENT
    if not files.read_json(ours) == files.read_json(theirs) == record:
        if ours.exists() and files.read_json(theirs) is None and ours.stat().st_nlink > 1:
            # An earlier checkout has moved away from this path, and still needs its record.
            ours.rename(ours.with_name(f"{_MOVED}-{ours.stat().st_ino}.json"))
        files.write_json(ours, record)
        theirs.unlink(missing_ok=True)
        try:
            os.link(ours, theirs)
        except OSError:  # another file system
            files.write_json(theirs, record)
    _path(workspace, "plan").unlink(missing_ok=True)


def records(store: Store) -> Iterator[tuple[Path, Path, Use | None]]:
    """Each record, its environment, and what it uses: None if that checkout has gone."""
    for path in sorted(store.users.glob("*.json")):
        record = files.read_json(path)
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise BootstrapError(
                f"{path} is damaged, or is from a newer triton-riscv, so what it protects is "
                "not known",
                "Update triton-riscv; or delete that file and run bootstrap in each checkout.",
            )
        environment = Path(record["environment"])
        if not _is_alive(store, path, record):
            yield path, environment, None
            continue
        use = Use(set(record.get("paths", [])), set(record.get("built", [])))
        with contextlib.suppress(OSError):
            use |= of_environment(environment)
        yield path, environment, use


def _is_alive(store: Store, path: Path, record: dict[str, Any]) -> bool:
    environment = Path(record["environment"])
    try:
        if "manifest" in record:
            return Path(record["manifest"]).exists() and environment.parent.exists()
        if path.stat().st_nlink > 1:
            return True
        is_there = read_state(environment).get("store") == record.get("store", str(store.root))
        return is_there and not path.name.startswith(_MOVED)
    except OSError:  # another user's, say: it may well be there
        return True

"""Tells whether the installed tools were made from the checkout as it is now."""

import fnmatch
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_REBUILD = "Kernels use the old tools until you run `nox -s rebuild` or `triton-riscv rebuild`."
_NAMED = 3


class StaleToolsWarning(UserWarning):
    """Kernels are compiled by something other than what the checkout describes."""


def complaints(file: Path, entries: dict[str, Any]) -> Iterator[str]:
    """For a tools file and its content. Sources that are no longer there are no complaint."""
    is_ours = file.is_relative_to(sys.prefix)  # else it was named, and may be any environment's
    if not (made_from := entries.get("made_from")):
        if is_ours and (Path(__file__).parents[2] / "native").is_dir():
            yield f"the tools in {sys.prefix} were built by an earlier triton-riscv. {_REBUILD}"
        return
    changed = [name for folder in made_from["folders"] for name in _changed(file.parent, folder)]
    changed += _unpinned(file.parent, made_from["lock"]) if "lock" in made_from else []
    if changed:
        more = f" and {len(changed) - _NAMED} more" if len(changed) > _NAMED else ""
        yield f"{', '.join(changed[:_NAMED])}{more} changed since the last bootstrap. {_REBUILD}"
    for name, pinned in made_from["packages"].items() if is_ours else ():
        origin = getattr(sys.modules.get(name), "__file__", None)
        if origin and (found := Path(origin).resolve().parent) != Path(pinned):
            yield f"{found} shadows the pinned {name}. `triton-riscv doctor` says what to do."


def _changed(base: Path, folder: dict[str, Any]) -> list[str]:
    root = Path(os.path.normpath(base / folder["path"]))
    if not root.is_dir():
        return []
    ignored = re.compile("|".join(map(fnmatch.translate, folder["ignore"])))
    differing = set(_digests(str(root), "", ignored)) ^ set(folder["files"].items())
    return sorted({f"{root.name}/{name}" for name, _ in differing})


def _digests(folder: str, prefix: str, ignored: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                is_all_ignored = ignored.match(f"{name}/\0")  # only `*` matches such a name
                if entry.name != "__pycache__" and not is_all_ignored:
                    yield from _digests(entry.path, f"{name}/", ignored)
            elif not ignored.match(name) and entry.is_file() and os.access(entry, os.R_OK):
                with open(entry, "rb") as file:
                    yield name, hashlib.sha256(file.read()).hexdigest()


def _unpinned(base: Path, lock: dict[str, Any]) -> list[str]:
    path = Path(os.path.normpath(base / lock["path"]))
    if not os.access(path, os.R_OK):
        return []
    locked = set(path.read_text("utf-8", "replace").split('"'))
    return [f"the pin of {name}" for digest, name in lock["pins"].items() if digest not in locked]

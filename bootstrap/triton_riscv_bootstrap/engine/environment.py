"""Points a Python environment at results in the store.

Nothing large is copied: one .pth file names the packages, and one tools file the programs. So
each switches in a single rename, and a new toolchain can be tried before the old one is let go.
"""

import importlib.metadata
import inspect
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files, process, project
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import execute, store_gone, store_users, watched_sources
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.environment_state import STATE, STATE_FORMAT, read_state

_MARK = "# Written by triton-riscv bootstrap."
_STORE_GONE = "_triton_riscv_store_gone"
_COMPILE_COMMANDS = project.SHARE / "compile_commands.json"
# Finds Python beside itself, so it survives a move and a space in its path.
_SCRIPT = f"""#!/bin/sh
'''exec' "$(dirname -- "$(realpath -- "$0")")/python" "$0" "$@"
' '''
{_MARK}
import sys

from {{module}} import {{root}}

if __name__ == "__main__":
    sys.exit({{function}}())
"""

# Python takes `..` in a path file by its spelling, which is wrong if `.venv` is reached by a link.
_THROUGH_A_LINK = (
    "import os, sys; os.path.islink(sys.prefix) and "
    "sys.path.append(os.path.realpath(os.path.join(sys.prefix, {!a})))"
)

Contents = dict[str, str | Path]  # by relative path: a file's text, or a link's target


def check_usable(workspace: Workspace) -> None:
    """Refuses, before any work, a folder that is not ours to turn into an environment."""
    root = workspace.environment
    marks = ("pyvenv.cfg", "conda-meta", project.SHARE)
    if root.exists() and any(root.iterdir()) and not any((root / m).exists() for m in marks):
        raise BootstrapError(
            f"{root} has files in it but is not a Python environment",
            "Name a virtual environment, or a new folder, in TRITON_VENV.",
        )
    if (root / "conda-meta").exists() and not _has_python(workspace, root):
        raise BootstrapError(
            f"the conda environment {root} does not have the chosen Python, 3.11 or later",
            "Install Python into it, deactivate it, or name another environment in TRITON_VENV.",
        )


def outdated(workspace: Workspace, plan: list[Recipe]) -> list[str]:
    """The environment's files that are not as the plan wants them."""
    root = workspace.environment
    wanted = _contents(workspace, plan, root)
    differing = [name for name, content in wanted.items() if _read(root / name) != content]
    if not _has_python(workspace, root) or read_state(root).get("path") != str(root):
        differing.append("bin/python")
    return differing


def activate(workspace: Workspace, plan: list[Recipe], *, verify: bool, always: bool) -> bool:
    """Brings the environment up to date, after a trial if `verify`. Tells whether it changed."""
    root, store = workspace.environment, workspace.store
    name = f"environment-{files.digest_of(str(root))[:12]}"
    with store.lock(name, workspace.reporter):
        before = read_state(root)
        has_changed = bool(outdated(workspace, plan))
        is_verified = not has_changed and before.get("verified", False)
        if verify and (always or not is_verified):
            _try_out(workspace, plan, store.scratch / name)
            is_verified = True
        contents = _contents(workspace, plan, root)
        if has_changed:
            _write(workspace, root, contents)
            for stale in set(before.get("files", [])) - set(contents):
                if _is_ours(workspace, root / stale):
                    (root / stale).unlink(missing_ok=True)
        state = _state(workspace, plan) | {"files": list(contents), "verified": is_verified}
        if state != before:
            files.write_json(root / STATE, state)
        if str(_COMPILE_COMMANDS) in contents:
            _offer_to_editors(workspace)
        store_users.record_environment(workspace, plan)
    return has_changed


def _offer_to_editors(workspace: Workspace) -> None:
    """Editors look in a source file's ancestors. Whatever is there already stays."""
    top, target = workspace.manifest.path.parent, workspace.environment / _COMPILE_COMMANDS
    link = top / target.name
    is_abandoned = link.is_symlink() and link.readlink().match(str(_COMPILE_COMMANDS))
    is_free = not link.exists() and (is_abandoned or not link.is_symlink())
    if is_free and not top.is_relative_to(project.PACKAGE) and os.access(top, os.W_OK):
        files.link_atomically(
            link, target.relative_to(top) if target.is_relative_to(top) else target
        )


def check(plan: list[Recipe], root: Path) -> None:
    for recipe in plan:
        if type(recipe).check_environment is not Recipe.check_environment:
            with execute.working_on(recipe) as steps:
                recipe.check_environment(steps, root)


def _try_out(workspace: Workspace, plan: list[Recipe], trial: Path) -> None:
    files.remove(trial)
    try:
        _write(workspace, trial, _contents(workspace, plan, trial))
        check(plan, trial)
    except BootstrapError as error:
        error.hint += f" {workspace.environment} is as it was; --no-verify switches it anyway."
        raise
    finally:
        files.remove(trial)


def _state(workspace: Workspace, plan: list[Recipe]) -> dict[str, Any]:
    root = workspace.environment
    is_default = workspace.manifest.path == project.MANIFEST
    return {
        "format": STATE_FORMAT,
        "path": str(root),
        "store": str(workspace.store.root),
        "manifest": None if is_default else str(workspace.manifest.path),
        "choices": asdict(workspace.choices),
        "components": {
            recipe.name: {
                "version": recipe.version,
                "source": recipe.kind,
                "key": recipe.key,
                "result": str(recipe.result),
                "inputs": recipe.key_inputs,
            }
            for recipe in plan
        },
        "variables": {
            name: _lasting(workspace, plan, value)
            for recipe in plan
            for name, value in recipe.variables().items()
        },
    }


def _lasting(workspace: Workspace, plan: list[Recipe], value: str | Path) -> str:
    """A path through the environment's links, so that an exported value survives a rebuild."""
    for recipe in plan:
        if isinstance(value, Path) and value.is_relative_to(recipe.result):
            return str(recipe.shared_folder / recipe.name / value.relative_to(recipe.result))
    return str(value)


def _contents(workspace: Workspace, plan: list[Recipe], root: Path) -> Contents:
    site = Path(f"lib/python{workspace.host.python}/site-packages")
    contents: Contents = {
        str(project.TOOLS): _tools_file(workspace, plan, root),
        str(site / "triton-riscv.pth"): _path_file(plan, root, root / site) + _store_check(plan),
        str(site / f"{_STORE_GONE}.py"): f"{_MARK}\n{inspect.getsource(store_gone)}",
    }
    programs: Contents = {}
    for recipe in plan:
        contents[str(project.SHARE / recipe.name)] = recipe.result
        programs |= _console_scripts(recipe) | recipe.programs()
    # Nobody edits a wheel's sources, and their path differs between two copies of the command.
    commands = [command for recipe in plan for command in recipe.compile_commands()]
    if commands := [c for c in commands if project.PACKAGE not in Path(c["file"]).parents]:
        contents[str(_COMPILE_COMMANDS)] = json.dumps(commands, indent=1) + "\n"
    for name, content in programs.items():
        if _is_ours(workspace, root / "bin" / name):
            contents[f"bin/{name}"] = content
    return contents


def _tools_file(workspace: Workspace, plan: list[Recipe], root: Path) -> str:
    key = files.digest_of([recipe.key for recipe in plan if recipe.shapes_code])
    tools: dict[str, Any] = {"format": 1, "key": key}
    for recipe in plan:
        tools |= recipe.tools()
    tools["made_from"] = watched_sources.describe(workspace, plan, root)
    return json.dumps(tools, indent=1, default=str) + "\n"


def _path_file(plan: list[Recipe], root: Path, site: Path) -> str:
    preloads = [str(path) for recipe in plan for path in recipe.preloads()]
    lines = [_MARK, *(f"import ctypes; ctypes.CDLL({p!a}, ctypes.RTLD_GLOBAL)" for p in preloads)]
    # The system's folder has much else in it, which must not hide a pinned package.
    for recipe in sorted(plan, key=lambda recipe: recipe.kind == "system"):
        for path in recipe.python_paths():
            moves_along = root.parent == project.ROOT and path.is_relative_to(project.ROOT)
            line = os.path.relpath(path, site) if moves_along else str(path)
            if recipe.shadows and recipe.kind != "system":
                lines.append(f"import sys; sys.path.insert(1, {str(path)!a})")
            elif line.isascii() and line.isprintable():
                lines.append(line)
            else:  # Python reads this file in the locale's encoding
                lines.append(f"import sys; sys.path.append({str(path)!a})")
            if moves_along:
                lines.append(_THROUGH_A_LINK.format(os.path.relpath(path, root)))
    return "\n".join(lines) + "\n"


def _store_check(plan: list[Recipe]) -> str:
    """A line for the .pth file, which costs Python's start one look at each result."""
    results = [str(recipe.result) for recipe in plan]
    explain = f"__import__({_STORE_GONE!r}).explain(results)"
    return f"import os; results = {results!a}; all(map(os.path.isdir, results)) or {explain}\n"


def _console_scripts(recipe: Recipe) -> Contents:
    own = [str(path) for path in recipe.python_paths() if path.is_relative_to(recipe.result)]
    return {
        point.name: _SCRIPT.format(
            module=point.module, root=point.attr.partition(".")[0], function=point.attr
        )
        for distribution in importlib.metadata.distributions(path=own)
        for point in distribution.entry_points.select(group="console_scripts")
    }


def _read(path: Path) -> str | Path | None:
    if path.is_symlink():
        return path.readlink()
    return os.fsdecode(path.read_bytes()) if path.is_file() else None


def _is_ours(workspace: Workspace, path: Path) -> bool:
    """Whether we may write there: the user's own `pytest`, say, stays."""
    if path.is_symlink():
        written = read_state(workspace.environment).get("files", [])
        return f"bin/{path.name}" in written or path.readlink().is_relative_to(workspace.store.root)
    if not path.exists():
        return True
    with path.open("rb") as file:
        return _MARK.encode() in file.read(200)


def _has_python(workspace: Workspace, root: Path) -> bool:
    python = root / "bin/python"
    is_environment = (root / "pyvenv.cfg").exists() or (root / "conda-meta").exists()
    return is_environment and python.exists() and python.resolve() == workspace.host.interpreter


def _write(workspace: Workspace, root: Path, contents: Contents) -> None:
    has_moved = read_state(root).get("path", str(root)) != str(root)
    for name, content in contents.items():
        if _read(root / name) == content:
            continue
        if isinstance(content, Path):
            files.link_atomically(root / name, content)
        else:
            files.write_atomically(root / name, content, executable=name.startswith("bin/"))
    if not (root / "conda-meta").exists() and (has_moved or not _has_python(workspace, root)):
        # In place, so what the user has installed under another Python is not deleted.
        interpreter = workspace.host.interpreter
        for name in {"python", "python3", interpreter.name}:
            files.link_atomically(root / "bin" / name, interpreter)
        process.run([interpreter, "-I", "-m", "venv", "--without-pip", root])

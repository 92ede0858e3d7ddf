"""Keeps a build's compile commands in its result, for editors in any checkout.

The build folder cannot serve them: it compiles a copy of the sources, other checkouts share it,
and a result from a binary cache has none. So the generated headers are kept too.
"""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.cmake import CMakeBuild
from triton_riscv_bootstrap.building.component import PlannedComponent

DEFINES = {"CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
_FOLDER = "share/editors"
_SOURCE, _BUILD, _STORE = "<source>", "<build>", "<store>"


def save(build: CMakeBuild) -> None:
    steps, folder = build.steps, build.recipe.prefix / _FOLDER
    if not steps.announce(f"keep the compile commands and generated headers in {folder}"):
        return
    for name, entry in files.walk(build.folder):
        if name.endswith((".inc", ".h")) and "CMakeFiles/" not in name:
            steps.copy(Path(entry.path), folder / name)
    places = {str(build.source): _SOURCE, str(build.folder): _BUILD, str(steps.store.root): _STORE}
    commands = {
        str(Path(entry["file"]).relative_to(build.source)): [
            _replaced(word, places) for word in _portable(shlex.split(entry["command"]))
        ]
        for entry in files.read_json(build.folder / "compile_commands.json")
        if Path(entry["file"]).is_relative_to(build.source)
    }
    steps.write(folder / "commands.json", json.dumps(commands, indent=1, sort_keys=True))


def load(recipe: PlannedComponent) -> list[dict[str, Any]]:
    """The commands, for the files that the user edits."""
    source, folder = recipe.workspace.find(recipe.pin.folder or ""), recipe.result / _FOLDER
    places = {_SOURCE: str(source), _BUILD: str(folder), _STORE: str(recipe.workspace.store.root)}
    return [
        {
            "directory": str(source),
            "file": str(source / name),
            "arguments": [_replaced(word, places) for word in words],
        }
        for name, words in (files.read_json(folder / "commands.json") or {}).items()
    ]


def _portable(words: list[str]) -> list[str]:
    """An editor's clang cannot read our precompiled header, so it gets the headers in it."""
    line = "\0".join(words)
    line = re.sub(r"\0-Xclang\0-include-pch\0-Xclang\0[^\0]*|\0-Winvalid-pch", "", line)
    if listing := re.search(r"(\0-Xclang)?\0-include(\0-Xclang)?\0([^\0]*cmake_pch\.\w+)", line):
        headers = re.findall(r'#include "(.*)"', Path(listing[3]).read_text("utf-8"))
        line = line.replace(listing[0], "".join(f"\0-include\0{header}" for header in headers))
    return line.split("\0")


def _replaced(word: str, places: dict[str, str]) -> str:
    return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], word)

"""Asks a linked kernel's line tables where its instructions come from."""

import json
from collections.abc import Iterable
from pathlib import Path

from ..system import programs
from ..system.source_paths import full_path
from ..tools import installed_tools


def source_lines(library: Path, places: Iterable[str]) -> list[tuple[str, int] | None]:
    """The file and line of each address or SYMBOL+OFFSET, or None if it belongs to no one line."""
    symbolizer = installed_tools().path("llvm_bin") / "llvm-symbolizer"
    answers = programs.run(
        [symbolizer, f"--obj={library}", "--output-style=JSON", "--no-debuginfod"],
        text="".join(f"{place}\n" for place in places),
    )
    lines = []
    for answer in map(json.loads, answers.stdout.splitlines()):
        frames = answer.get("Symbol") or answer.get("Loc") or []
        known = ((full_path(f["FileName"]), f["Line"]) for f in frames[:1] if f["Line"])
        lines.append(next(known, None))
    return lines

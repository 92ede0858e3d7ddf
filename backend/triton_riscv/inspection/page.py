"""One self-contained web page of what the compiler made of some kernels."""

import base64
import difflib
import hashlib
import linecache
import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..compilation.dumps import Step
from ..compilation.pipeline import STAGES
from .listing import Line, Origin, listing, without_locations

if TYPE_CHECKING:
    from .dry_run import Explored

_TITLES = {
    "source": "Python",
    "ttir": "Triton IR",
    "linalg": "Linalg",
    "vector": "Loops",
    "llir": "LLVM IR",
    "asm": "Assembly",
}
_VALUE = re.compile(r"%[\w$.-]+")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk", " ": "same"}


def render_page(title: str, target: str, kernels: Sequence["Explored"]) -> str:
    style, script = (
        Path(__file__).with_suffix(kind).read_text("utf-8") for kind in (".css", ".js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    choices = "".join(f"<option>{escape(_describe(kernel))}</option>" for kernel in kernels)
    switches = "".join(
        f'<label><input type="checkbox" value="{stage}" checked>{name}</label>'
        for stage, name in _TITLES.items()
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width">
<title>{escape(title)}</title>
<style>{style}</style>
<body data-view="stages">
<header>
<h1>{escape(title)}</h1><span class="target">{escape(target)}</span>
<select aria-label="Kernel">{choices}</select>
<nav><button value="stages">Stages</button><button value="passes">Passes</button></nav>
<span class="switches">{switches}</span>
</header>
{"".join(_kernel(kernel, shown=not index) for index, kernel in enumerate(kernels))}
<script>{script}</script>
</html>
"""


def _describe(kernel: "Explored") -> str:
    constants = ", ".join(f"{name}={value}" for name, value in kernel.constants.items())
    return f"{kernel.name} ({constants})" if constants else kernel.name


def _kernel(kernel: "Explored", *, shown: bool) -> str:
    listings = {stage: listing(stage, kernel.texts[stage]) for stage in STAGES}
    origins = {line.origin for lines in listings.values() for line in lines if line.origin}
    links = {origin: link for link, origin in enumerate(sorted(origins))}
    files = dict.fromkeys(line.origin.file for line in listings["ttir"] if line.origin)
    rows = {"source": "".join(row for file in files for row in _source_rows(file, links))}
    for stage, lines in listings.items():
        rows[stage] = "".join(_row(line, links) for line in lines)
    panes = "".join(
        f'<section data-stage="{stage}"><h2>{_TITLES[stage]}</h2><pre>{text}</pre></section>'
        for stage, text in rows.items()
    )
    passes = "".join(map(_pass, kernel.passes))
    return (
        f'<main{"" if shown else " hidden"}><div class="stages">{panes}</div>'
        f'<div class="passes">{passes}</div></main>\n'
    )


def _source_rows(file: str, links: dict[Origin, int]) -> Iterator[str]:
    yield f'<div class="file">{escape(Path(file).name)}</div>'
    for number, text in enumerate(linecache.getlines(file), start=1):
        yield _row(Line(text.rstrip("\n"), Origin(file, number)), links)


def _row(line: Line, links: dict[Origin, int]) -> str:
    attributes = f' data-line="{line.origin.line}"' if line.origin else ""
    if line.origin and (link := links.get(line.origin)) is not None:
        attributes += f' data-link="{link}" style="--link:{link}"'
    return f"<div{attributes}>{escape(line.text)}\n</div>"


def _diff(before: list[str], after: list[str], key: Callable[[str], str]) -> list[str]:
    matcher = difflib.SequenceMatcher(a=list(map(key, before)), b=list(map(key, after)))
    lines = []
    for hunk in matcher.get_grouped_opcodes():
        lines.append(f"@@ line {hunk[0][3] + 1} @@")
        for kind, old_start, old_end, start, end in hunk:
            if kind != "equal":
                lines += [f"-{line}" for line in before[old_start:old_end]]
            lines += [(" " if kind == "equal" else "+") + line for line in after[start:end]]
    return lines


def _pass(step: Step) -> str:
    before, after = without_locations(step.before), without_locations(step.after)
    # One new value renumbers all the later ones, so names count only if nothing else changed.
    diff = _diff(before, after, lambda line: _VALUE.sub("%", line)) or _diff(before, after, str)
    name = escape(step.name.partition(" ('")[0])
    if not diff:
        return f'<p class="unchanged">{name} <small>no change</small></p>'
    added, removed = (sum(line[0] == sign for line in diff) for sign in "+-")
    rows = "".join(f'<div class="{_DIFF_CLASSES[line[0]]}">{escape(line)}\n</div>' for line in diff)
    summary = f"{name} <small>+{added} -{removed}</small>"
    return f"<details><summary>{summary}</summary><pre>{rows}</pre></details>"

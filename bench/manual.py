"""Renews the figures in the manual.

A figure stands between `<!-- FORM ROW [TABLE] -->` and `<!-- end -->`, where TABLE counts from 0.
"""

import platform
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from triton_riscv.settings import usable_cores

from .results import Table, as_text

PAGES = [
    Path(__file__).parents[1] / "docs" / name
    for name in ("performance.md", "cores.md", "matrix-unit.md", "decoding.md", "tasks.md")
]
_MISSES = {"l1_misses": "L1 misses", "l2_misses": "L2 misses"}


def _goals(table: Table) -> str:
    return "; ".join(f"{goal.label} {goal.value:.3g}" for goal in table.goals)


def _counted_misses(table: Table) -> list[str]:
    return [key for key in _MISSES if all(key in f.details for f in table.figures.values())]


def _whole(table: Table) -> str:
    misses = _counted_misses(table)
    rows = [["", *table.columns, "ratio", *(_MISSES[key] for key in misses)]]
    for label, figure in table.figures.items():
        numbers = [*figure.numbers, *(figure.details[key] for key in misses)]
        rows.append([f"`{label}`", *map(as_text, numbers)])
    return _markdown(rows, table)


def _ratios(table: Table) -> str:
    """For cases whose own counts stand in another table."""
    counted = _counted_misses(table)
    rows = [["", table.columns[0], *(_MISSES[key] for key in counted)]]
    for label, figure in table.figures.items():
        misses = (figure.details[key] / figure.details[f"peer_{key}"] for key in counted)
        rows.append([f"`{label}`", *(f"{ratio:.2f}" for ratio in (figure.ratio, *misses))])
    return _markdown(rows, table)


def _markdown(rows: list[list[str]], table: Table) -> str:
    heading, *body = rows
    rule = ["---", *["--:"] * (len(heading) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *body)]
    goals = f"In all: {_goals(table)}.\n\n" if table.goals else ""
    return "\n\n" + "\n".join(lines) + f"\n\n{goals}"


def _machine(table: Table) -> str:
    names = re.findall(r"(?m)^model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{usable_cores()} cores of {names[0] if names else platform.machine()}"


_FORMS: dict[str, Callable[[Table], str]] = {
    "goals": _goals,
    "table": _whole,
    "ratios": _ratios,
    "cpu": _machine,
}
MARKED = re.compile(rf"(<!-- ({'|'.join(_FORMS)}) (\S+)(?: (\d))? -->).*?(<!-- end -->)", re.DOTALL)


def renew(results: Mapping[str, Sequence[Table]], page: Path) -> None:
    """Leaves the figures of a row that was not measured, and of a table with a failure."""

    def replace(found: re.Match[str]) -> str:
        start, form, row, index, end = found.groups()
        if row not in results or (table := results[row][int(index or 0)]).errors:
            return found[0]
        return start + _FORMS[form](table) + end

    page.write_text(MARKED.sub(replace, page.read_text("utf-8")), "utf-8")

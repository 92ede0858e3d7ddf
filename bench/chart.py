"""The results as one SVG: a panel of bars for each table."""

from collections.abc import Iterator, Sequence
from html import escape

from .results import Table

_WIDTH, _BARS_START, _BARS_WIDTH, _LINE = 860, 290, 490, 19
_STYLE = """
text { font: 12px sans-serif; fill: #222 }
.title { font-size: 14px; font-weight: bold }
.label { text-anchor: end }
.bar { fill: #4477aa }
.parity { stroke: #222; stroke-dasharray: 3 3 }
.met { fill: #117733 }
.missed { fill: #bb2233 }
"""


def bar_chart(tables: Sequence[Table]) -> str:
    rows = [row for table in tables for row in _panel(table)]
    height = (len(rows) + 1) * _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}">',
            f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="white"/>',
            *(
                f'<g transform="translate(0 {_LINE * n})">{row}</g>'
                for n, row in enumerate(rows, 1)
            ),
            "</svg>\n",
        ]
    )


def _text(x: float, content: object, kind: str = "") -> str:
    return f'<text x="{x:.1f}" y="4" class="{kind}">{escape(str(content))}</text>'


def _panel(table: Table) -> Iterator[str]:
    """One line at a time. A dashed line marks the ratio 1."""
    yield _text(12, table.title, "title")
    ratios = {label: figure.ratio for label, figure in table.figures.items()}
    if any(ratios.values()):
        unit = _BARS_WIDTH / max(1, *ratios.values())
        parity = f'<path d="M{_BARS_START + unit:.1f} {-_LINE / 2}v{_LINE}" class="parity"/>'
        for label, ratio in ratios.items():
            yield (
                _text(_BARS_START - 8, label, "label")
                + f'<rect x="{_BARS_START}" y="-7" width="{ratio * unit:.1f}" height="14" '
                f'class="bar"/>{parity}'
                + _text(_BARS_START + max(ratio, 1) * unit + 6, f"{ratio:.2f}")
            )
    for label in table.errors:
        yield _text(_BARS_START - 8, label, "label") + _text(_BARS_START, "failed", "missed")
    for goal in table.goals:
        yield _text(_BARS_START, goal, "met" if goal.met else "missed")
    yield ""

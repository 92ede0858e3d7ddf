"""The regular expression of a pre-tokeniser, as the steps of regex.h."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..codegen.literals import c_array, c_struct
from .tables import Tables, UnsupportedError
from .unicode import matching

NO_LIMIT = 2**32 - 1

_ONE_CHARACTER = re.compile(
    r"\[\^?(?:\\.|[^][\\])+\]|\\[pP]\{\w+\}|\\[sSdDwWrnt]|\\\W|[^][\\()|?*+{}^$]", re.DOTALL
)
_GROUP = re.compile(r"\((\?(?::|i:|=|!))?")
_COUNT = re.compile(r"([?*+])(\+?)|\{(\d+)(,(\d*))?\}")
_COUNTS = {"?": (0, 1), "*": (0, NO_LIMIT), "+": (1, NO_LIMIT)}


@dataclass(frozen=True)
class RegexStep:
    kind: str
    distance: int = 0
    characters: list[int] = field(default_factory=list)
    least: int = 0
    most: int = 0


def compile_pattern(pattern: str) -> list[RegexStep]:
    """Takes choices, looking ahead, optional groups, and any count of one character."""
    parser = _Parser(pattern)
    steps = parser.choices(ignore_case=False)
    if parser.rest:
        raise parser.refusal()
    return [*steps, RegexStep("MATCH")]


def literal_pattern(text: str) -> list[RegexStep]:
    steps = (RegexStep("REPEAT", 0, [ord(each), ord(each) + 1], 1, 1) for each in text)
    return [*steps, RegexStep("MATCH")]


def c_pattern(steps: Sequence[RegexStep], tables: Tables) -> dict[str, object]:
    """Two fields of a struct."""
    rows = (
        c_struct(
            kind=step.kind,
            distance=step.distance,
            set=tables.span(step.characters),
            least=step.least,
            most=f"{step.most}u",
        )
        for step in steps
    )
    return {"pattern": c_array("const struct regex_step", rows), "step_count": len(steps)}


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.rest = pattern

    def refusal(self) -> UnsupportedError:
        return UnsupportedError(f"its tokeniser's pattern is not supported at {self.rest[:20]!r}")

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def choices(self, *, ignore_case: bool) -> list[RegexStep]:
        first: list[RegexStep] = []
        while self.rest and self.rest[0] not in "|)":
            first += self._item(ignore_case=ignore_case)
        if not self._take(r"\|"):
            return first
        others = self.choices(ignore_case=ignore_case)
        return [
            RegexStep("EITHER", len(first) + 2),
            *first,
            RegexStep("SKIP", len(others) + 1),
            *others,
        ]

    def _item(self, *, ignore_case: bool) -> list[RegexStep]:
        if group := self._take(_GROUP):
            steps = self.choices(ignore_case=ignore_case or group[1] == "?i:")
            if not self._take(r"\)"):
                raise self.refusal()
            if group[1] in ("?=", "?!"):
                kind = "AHEAD" if group[1] == "?=" else "NOT_AHEAD"
                return [RegexStep(kind, len(steps) + 2), *steps, RegexStep("MATCH")]
            return [RegexStep("EITHER", len(steps) + 1), *steps] if self._take(r"\?") else steps
        if not (one := self._take(_ONE_CHARACTER)):
            raise self.refusal()
        if len(one[0]) == 1 and one[0] != "." and not (ignore_case and one[0].isalpha()):
            characters = [ord(one[0]), ord(one[0]) + 1]
        else:
            characters = matching(f"(?i:{one[0]})" if ignore_case else one[0])
        least = most = 1
        if (count := self._take(_COUNT)) and count[1]:
            least, most = _COUNTS[count[1]]
        elif count:
            least, most = int(count[3]), int(count[5] or NO_LIMIT) if count[4] else int(count[3])
        kind = "REPEAT_POSSESSIVE" if count and count[2] else "REPEAT"
        return [RegexStep(kind, 0, characters, least, most)]

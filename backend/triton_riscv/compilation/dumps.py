"""The text in which MLIR shows the IR between passes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

_HEADER = re.compile(r"^// -----// IR Dump (Before|After) (.+) //----- //\n", re.MULTILINE)


@dataclass(frozen=True)
class Dump:
    when: str
    """"Before" or "After"."""
    name: str
    text: str

    def __str__(self) -> str:
        return f"// -----// IR Dump {self.when} {self.name} //----- //\n{self.text.rstrip()}\n\n"


@dataclass(frozen=True)
class Step:
    """What one pass did."""

    name: str
    before: str
    after: str


def parse_dumps(text: str) -> list[Dump]:
    parts = _HEADER.split(text)
    return [Dump(*parts[start : start + 3]) for start in range(1, len(parts), 3)]


def without_repeats(dumps: Sequence[Dump]) -> list[Dump]:
    """The IR after one pass is the IR before the next."""
    return [dump for dump in dumps[:-1] if dump.when == "Before"] + list(dumps[-1:])


def steps(dumps: Sequence[Dump]) -> list[Step]:
    return [Step(a.name, a.text, b.text) for a, b in pairwise(dumps) if a.when == "Before"]

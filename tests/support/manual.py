"""Reads README.md, CONTRIBUTING.md and docs/ for the tests that keep them true.

Words after a block's language say what to do with it:

    sh, python     run it; a page's blocks run in order, in one folder
    ... hub        run it in a slow test, as it takes a model from the hub
    ... no-run     only check it: it needs a board, hours or a network, or is a fragment
    ... file=NAME  write it to that file
    text output    each of its lines is in what the block before it printed; `...` is anything
"""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
# These would change the machine, or the toolchain that the tests are running on.
_INSTALLS = re.compile(
    r"\b(nox|pipx?|apt|apt-get|sudo|git clone)\s"
    r"|triton-riscv (bootstrap|rebuild|lock|bundle|verify|patch)\b(?!.*--(manifest|dry-run))"
)


@dataclass
class Block:
    line: int
    language: str
    marks: list
    text: str

    @property
    def file(self):
        return next((mark[5:] for mark in self.marks if mark.startswith("file=")), None)

    @property
    def runs(self):
        installs = self.language == "sh" and _INSTALLS.search(self.text.replace("\\\n", " "))
        return self.language in ("sh", "python") and self.marks in ([], ["hub"]) and not installs


class Page:
    def __init__(self, path):
        self.path = path
        self.blocks, self.code, self.links, self.anchors = [], [], [], set()
        tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "fence":
                language, *marks = token.info.split() or [""]
                self.blocks.append(Block(token.map[0] + 1, language, marks, token.content))
            inline = token.children or []
            self.code += [part.content for part in inline if part.type == "code_inline"]
            self.links += [p.attrs[a] for p in inline for a in ("href", "src") if a in p.attrs]
            if before and before.type == "heading_open":
                title = "".join(part.content for part in inline).lower()
                self.anchors.add(re.sub(r"[^\w -]", "", title).replace(" ", "-"))

    @property
    def needs_hub(self):
        return any("hub" in block.marks for block in self.blocks)

    def __str__(self):
        return self.path.name

    @property
    def commands(self):
        """Inline code and the lines of shell blocks, cut where one command ends."""
        shells = [b.text for b in self.blocks if b.language in ("sh", "console", "fish")]
        lines = [line for text in shells for line in text.replace("\\\n", " ").splitlines()]
        parts = (re.split(r"&&|[|;]\s|\$\(", line.partition(" #")[0]) for line in lines + self.code)
        return [command.strip() for each in parts for command in each]


PAGES = [Page(path) for path in sorted([*ROOT.glob("[A-Z]*.md"), *ROOT.glob("docs/*.md")])]


def pass_sections():
    """The text that docs/passes.md has for each pass, by the pass's flag."""
    text = (ROOT / "docs/passes.md").read_text("utf-8")
    return dict(re.findall(r"(?ms)^### `([\w-]+)`$(.*?)(?=^##|\Z)", text))

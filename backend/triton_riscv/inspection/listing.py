"""Each stage as lines to read, with the Python line that each came from instead of debug data."""

import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..system.source_paths import full_path


class Origin(NamedTuple):
    file: str
    line: int

    @classmethod
    def recorded(cls, file: str, line: int) -> "Origin":
        return cls(full_path(file), line)


class Line(NamedTuple):
    text: str
    origin: Origin | None = None


# As in native/lib/SourceLocation.cpp: a tl.sum counts where it was called.
_LIBRARIES = ("/triton/language/", "/triton_riscv/libdevice", "/_inductor/runtime/")
_STRING = r'"(?:[^"\\]|\\.)*"'
_MLIR_ALIAS = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
_MLIR_TOKEN = re.compile(rf"{_STRING}| loc\(|[()]")
_MLIR_PLACE = re.compile(rf"({_STRING})(?::(\d+))?|(#loc\d*)")


def listing(stage: str, text: str) -> list[Line]:
    read = {"llir": _llvm_lines, "asm": _assembly_lines}.get(stage, _mlir_lines)
    return list(read(text))


def without_locations(mlir: str) -> list[str]:
    lines = _MLIR_ALIAS.sub("", mlir).split("\n")
    return [_split_locations(line)[0] for line in lines if line and not line.startswith("#di_")]


def _unquote(string: str, *, octal: bool = False) -> str:
    digits, base = (rb"[0-7]{3}", 8) if octal else (rb"[0-9A-F]{2}", 16)
    return os.fsdecode(
        re.sub(
            rb"\\(?:(%b)|(.))" % digits,
            lambda escape: escape[2] or bytes([int(escape[1], base)]),
            string[1:-1].encode(),
        )
    )


def _split_locations(line: str) -> tuple[str, str]:
    """The line without any `loc(...)`, and the last of them, which is the operation's own."""
    kept, last, start, depth = "", "", 0, 0
    for token in _MLIR_TOKEN.finditer(line):
        if not depth and token[0] == " loc(":
            kept += line[start : token.start()]
            start, depth = token.start(), 1
        elif depth and token[0] == "(":
            depth += 1
        elif depth and token[0] == ")":
            depth -= 1
            if not depth:
                last, start = line[start : token.end()], token.end()
    return kept + line[start:], last


def _mlir_lines(text: str) -> list[Line]:
    aliases = dict(_MLIR_ALIAS.findall(text))

    @functools.cache
    def resolve(location: str) -> Origin | None:
        for string, number, alias in _MLIR_PLACE.findall(location):
            if alias and (origin := resolve(aliases.get(alias, ""))):
                return origin
            if number and not any(library in string for library in _LIBRARIES):
                return Origin.recorded(_unquote(string), int(number))
        return None

    lines: list[Line] = []
    opened: dict[int, int] = {}  # by indentation: an operation with a region is located at its end
    for raw in filter(None, _MLIR_ALIAS.sub("", text).split("\n")):
        shown, location = _split_locations(raw)
        origin, indent = resolve(location), len(raw) - len(raw.lstrip())
        if not raw.lstrip().startswith(("}", "^")):
            opened[indent] = len(lines)
        elif origin and raw.lstrip().startswith("}") and indent in opened:
            lines[opened[indent]] = Line(lines[opened[indent]].text, origin)
        lines.append(Line(shown, origin))
    return lines


def _llvm_lines(text: str) -> Iterator[Line]:
    nodes = dict(re.findall(r"^(!\d+) = (.*)$", text, re.MULTILINE))

    def field(node: str, name: str) -> str:
        found = re.search(rf"[( ]{name}: ({_STRING}|[^,)]+)", nodes.get(node, ""))
        return found[1] if found else ""

    def resolve(node: str) -> Origin | None:
        file = field(node, "file") or field(field(node, "scope"), "file")
        line = int(field(node, "line") or 0)
        parts = (_unquote(field(file, part)) for part in ("directory", "filename"))
        return Origin.recorded(os.path.join(*parts), line) if line else None

    for line in text.rstrip().split("\n"):
        if located := re.search(r",? !dbg (!\d+)", line):
            yield Line(line.replace(located[0], ""), resolve(located[1]))
        elif not line.startswith(("!", "attributes ", "; Function Attrs")):
            yield Line(line)


def _assembly_lines(text: str) -> Iterator[Line]:
    files: dict[str, str] = {}
    origin, in_debug_data = None, False
    for line in text.split("\n"):
        first, second, third, *_ = [*line.split(), "", "", ""]
        if first in (".section", ".text", ".data"):
            in_debug_data = second.startswith((".debug", '".note'))
        if first == ".file":
            parts = [_unquote(part, octal=True) for part in re.findall(_STRING, line)]
            files[second] = os.path.join(*parts)
        elif first == ".loc":
            origin = Origin.recorded(files[second], int(third)) if third != "0" else None
        elif not (in_debug_data or first.startswith((".cfi", ".Ltmp", ".Lfunc", ".attribute"))):
            is_instruction = line.startswith("\t") and not first.startswith((".", "#"))
            if first:
                yield Line(
                    re.sub("^\t", "  ", line).expandtabs(12), origin if is_instruction else None
                )

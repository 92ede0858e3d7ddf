"""Reads YAML strictly: scalars stay text, keys are unique, and every value knows its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from triton_riscv_bootstrap.errors import BootstrapError, ManifestError

MAX_BYTES = 128 * 1024
MAX_ALIASES = 100
MAX_VALUES = 20_000
MAX_DEPTH = 20

Location = tuple[str | int, ...]


@dataclass
class Document:
    path: Path
    content: bytes
    data: object = None
    lines: dict[Location, int] = field(default_factory=dict)
    scalars: dict[Location, yaml.ScalarEvent] = field(default_factory=dict)  # but for aliases

    def line(self, location: Location) -> int:
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def error(self, location: Location, cause: str) -> ManifestError:
        return ManifestError(self.path, self.line(location), cause)

    def scalar(self, location: Location) -> yaml.ScalarEvent | None:
        """A list of one may be written without brackets."""
        bare = location[:-1] if location[-1] == 0 else location
        return self.scalars.get(location) or self.scalars.get(bare)

    def with_value(self, location: Location, value: str) -> bytes:
        """The file with one value replaced, and every other byte as it was."""
        if not (scalar := self.scalar(location)):
            raise self.error(location, "this value is an alias; write it out, so that it can move")
        assert scalar.start_mark and scalar.end_mark
        encoding = yaml.reader.Reader(self.content).encoding or "utf-8"
        text = self.content.decode(encoding)
        # The scalar's marks take in its anchor and its quotes.
        start = text.rfind(scalar.value, scalar.start_mark.index, scalar.end_mark.index)
        if start < 0:
            raise self.error(location, "write this value plainly on one line, so that it can move")
        return (text[:start] + value + text[start + len(scalar.value) :]).encode(encoding)


def read(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BootstrapError(
            f"cannot read the manifest {path}: {error.strerror}", "Check the --manifest path."
        ) from error
    if len(content) > MAX_BYTES:
        raise BootstrapError(
            f"{path} is larger than the limit for a manifest, {MAX_BYTES // 1024} KiB",
            "Check that it is the right file.",
        )
    return parse(path, content)


def parse(path: Path, content: bytes) -> Document:
    document = Document(path, content)
    try:
        _Composer(document, yaml.parse(content, yaml.BaseLoader)).compose()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"not valid YAML: {error.problem}"
        if "block end" in str(error.problem) and "','" in str(error.problem):
            cause += "; write a list in brackets, as [first, second]"
        elif "'{'" in str(error.problem):
            cause += "; inside brackets, put quotes around a value that has {version}"
        # Text copied from a web page has these, and the error can come lines later.
        if unseen := re.search(rb"(?m)^[^#\n]*\xc2\xa0", content):
            unseen_line = content.count(b"\n", 0, unseen.end()) + 1
            cause += f"; line {unseen_line} has a no-break space, which is not a space to YAML"
        raise ManifestError(path, line, cause) from error
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise ManifestError(path, line, f"not UTF-8 text: {error.reason}") from error
    return document


class _Composer:
    def __init__(self, document: Document, events: Iterator[yaml.Event]) -> None:
        self.document = document
        self.events = events
        self.anchors: dict[str, tuple[object, int]] = {}  # the value and its expanded size
        self.aliases = 0
        self.values = 0

    def compose(self) -> None:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if value is not None and self.document.data is not None:
                    raise self._error(event, "a manifest is one YAML document; this is a second")
                self.document.data = self.document.data or value

    def _error(self, event: yaml.Event, cause: str) -> ManifestError:
        return ManifestError(self.document.path, _line(event), cause)

    def _value(self, event: yaml.Event, location: Location) -> object:
        self.document.lines.setdefault(location, _line(event))
        if len(location) > MAX_DEPTH:
            raise self._error(event, f"values are nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self.values
        self._count(event, 1)
        value: object
        if isinstance(event, yaml.ScalarEvent):
            self.document.scalars[location] = event
            is_null = event.style is None and event.value in ("", "~", "null")
            value = None if is_null else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*location, i)) for i, item in enumerate(self._children())]
        else:
            value = self._mapping(location)
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, location: Location) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be plain text; quote a value that starts with {")
            inner = (*location, key.value)
            if key.value in mapping:
                first = self.document.lines[inner]
                raise self._error(key, f"repeated key {key.value!r}, first given on line {first}")
            self.document.lines[inner] = _line(key)
            mapping[key.value] = self._value(next(self.events), inner)
        merged = mapping.pop("<<", {})
        if not isinstance(merged, dict):
            raise self.document.error((*location, "<<"), "`<<` takes one mapping")
        return merged | mapping

    def _alias(self, event: yaml.AliasEvent) -> object:
        self.aliases += 1
        if self.aliases > MAX_ALIASES:
            raise self._error(event, f"more aliases than the limit of {MAX_ALIASES}")
        if event.anchor is None or event.anchor not in self.anchors:
            raise self._error(event, f"alias *{event.anchor} names no finished anchor")
        value, size = self.anchors[event.anchor]
        self._count(event, size)
        return value

    def _count(self, event: yaml.Event, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise self._error(
                event, f"more values than the limit of {MAX_VALUES}, with aliases expanded"
            )


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1

"""Attributes and source locations, which are kept as their text."""

import functools
import re
from collections.abc import Iterable
from enum import Enum

Attributes = dict[str, str]


@functools.lru_cache(1024)
def string(text: str) -> str:
    raw = text.encode(errors="surrogateescape")
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%02X" % found[0][0], raw)
    return f'"{escaped.decode()}"'


def unquoted(attribute: str) -> str:
    raw = attribute.removeprefix("@")[1:-1].encode()
    plain = re.sub(rb"\\(..)", lambda found: bytes.fromhex(found[1].decode()), raw)
    return plain.decode(errors="surrogateescape")


def word(member: Enum) -> str:
    return f'"{member.value}"'


def boolean(value: object) -> str:
    return "true" if value else "false"


def int32(value: int) -> str:
    return f"{int(value)} : i32"


def int32_array(values: Iterable[int]) -> str:
    listed = ", ".join(str(int(value)) for value in values)
    return f"array<i32: {listed}>" if listed else "array<i32>"


def dictionary(attributes: Attributes) -> str:
    return "{" + ", ".join([f"{name} = {value}" for name, value in attributes.items()]) + "}"


class Location:
    """A place in the source, perhaps under the name of a variable. Triton renames it in place."""

    __slots__ = ("name", "place")

    def __init__(self, place: str = "unknown", name: str | None = None) -> None:
        self.place, self.name = place, name

    def __str__(self) -> str:
        return self.place if self.name is None else f"{string(self.name)}({self.place})"

    def copy(self) -> "Location":
        return Location(self.place, self.name)

    def get_name(self) -> str | None:
        return self.name

    def set_name(self, name: str) -> None:
        self.name = name

"""A tokeniser's normalisers, as the `struct normalizer` of normalizer.h."""

import base64
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from ..codegen.literals import c_array, c_struct
from . import unicode
from .regex import RegexStep, c_pattern, compile_pattern, literal_pattern
from .tables import Tables, UnsupportedError, c_text
from .vocabulary import Description

_Step = dict[str, object]


def c_normalizer(members: list[Description], tables: Tables) -> str:
    steps = [c_struct(step) for member in members for step in _steps(member, tables)]
    return c_struct(steps=c_array("const struct normalizer_step", steps), count=len(steps))


def _steps(member: Description, tables: Tables) -> Iterator[_Step]:
    match member:
        case {"type": "NFC" | "NFD" | "NFKC" | "NFKD" as form}:
            classes, compositions = map(tables.span, unicode.normal_form())
            yield _map(tables, f"{form[:-1]}D")
            yield {"kind": "ORDER_MARKS", "classes": classes}
            if form.endswith("C"):
                yield {"kind": "COMPOSE", "classes": classes, "compositions": compositions}
        case {"type": "Lowercase" | "StripAccents" | "Nmt" as kind}:
            yield _map(tables, kind)
        case {"type": "BertNormalizer", "lowercase": lowers, "strip_accents": strips}:
            first = member["clean_text"], member["handle_chinese_chars"]
            yield _map(tables, "BertNormalizer", *first, False, False)
            if lowers if strips is None else strips:
                yield from _steps({"type": "NFD"}, tables)
                marks, _, _ = unicode.changes("BertNormalizer", False, False, True, False)
                yield {"kind": "MAP", "dropped": tables.span(marks)}
            if lowers:
                yield _map(tables, "Lowercase")
        case {"type": "Strip"}:
            for side, kind in ("strip_left", "STRIP_START"), ("strip_right", "STRIP_END"):
                if member[side]:
                    yield {"kind": kind, "dropped": tables.span(unicode.matching(r"\s"))}
        case {"type": "Prepend", "prepend": text}:
            yield {"kind": "PREPEND", "text": c_text(text)}
        case {"type": "Replace", "pattern": pattern, "content": text}:
            yield {"kind": "REPLACE", "text": c_text(text), **c_pattern(_sought(pattern), tables)}
        case {"type": "Precompiled", "precompiled_charsmap": rules}:
            yield _precompiled(base64.b64decode(rules), tables)
        case _:
            raise UnsupportedError(f"its tokeniser has the normaliser {member['type']}")


def _map(tables: Tables, normalizer: str, *options: bool) -> _Step:
    dropped, padded, results = unicode.changes(normalizer, *options)
    places = pairwise(accumulate(map(len, results.values()), initial=0))
    return {
        "kind": "MAP",
        "dropped": tables.span(dropped),
        "padded": tables.span(padded),
        "mapped": tables.span((ord(old), *at) for old, at in zip(results, places, strict=True)),
        "text": tables.span(map(ord, "".join(results.values()))),
    }


def _sought(pattern: Description) -> list[RegexStep]:
    is_literal = "String" in pattern
    steps = literal_pattern(pattern["String"]) if is_literal else compile_pattern(pattern["Regex"])
    if _may_be_empty(steps):
        raise UnsupportedError(f"its tokeniser replaces {pattern}, which can match nothing")
    return steps


def _may_be_empty(steps: list[RegexStep]) -> bool:
    first = steps[0]
    if first.kind.startswith("REPEAT"):
        return not first.least and _may_be_empty(steps[1:])
    if first.kind == "EITHER" and _may_be_empty(steps[1:]):
        return True
    return first.kind == "MATCH" or _may_be_empty(steps[first.distance :])


def _precompiled(rules: bytes, tables: Tables) -> _Step:
    """They hold the length of the trie, the trie, and the replacements."""
    end = 4 + int.from_bytes(rules[:4], "little")
    if not 4 < end <= len(rules) or end % 4:
        raise UnsupportedError("its tokeniser's precompiled rules are damaged")
    return {
        "kind": "PRECOMPILED",
        "trie": tables.span(np.frombuffer(rules[4:end], "<u4")),
        "replacements": f"(const char *){tables.blob(rules[end:] + bytes(1))}",
        "replacement_bytes": len(rules) - end,
    }

"""A Hugging Face tokeniser as the `struct tokenizer` of tokenizer.h."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokenizers import Tokenizer, models

from ..emit import c_array
from . import unicode
from .added_tokens import as_sought, c_added_tokens
from .patterns import NO_LIMIT, Step, compile_pattern
from .tables import Tables, UnsupportedError, c_struct
from .vocabulary import SPACE_SIGN, Part, c_vocabulary

# The words of the stage ByteLevel, which its description leaves out.
_GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_SPACED_PIECES = {"never": "NO_PIECE", "always": "ANY_PIECE", "first": "FIRST_PIECE"}
_PUTS_SIGN = {"type": "Prepend", "prepend": SPACE_SIGN}
_SIGNS_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_SIGN}


class _Cut(NamedTuple):
    steps: Sequence[Step] = ()
    adds_space: str = "NO_PIECE"
    drops_gaps: bool = False


def c_tokenizer(tokenizer: Any, tables: Tables) -> str:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UnsupportedError(f"its tokeniser, {type(tokenizer).__name__}, is not BPE")
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    model, stages = description["model"], _stages(description["pre_tokenizer"], "pretokenizers")
    normalizers = _stages(description["normalizer"], "normalizers")
    added = as_sought(tokenizer, description["added_tokens"])
    if model["type"] != "BPE":
        raise UnsupportedError(f"its tokeniser is {model['type']}, not BPE")
    if is_byte_level := bool(stages) and stages[-1]["type"] == "ByteLevel":
        if others := {stage["type"] for stage in normalizers} - {"NFC"}:
            raise UnsupportedError(f"its tokeniser has the normaliser {min(others)}")
        cuts = [*map(_byte_level_cut, stages)]
    elif model["byte_fallback"] and not model["ignore_merges"]:
        cuts = [_sentence_piece_cut([*normalizers, *stages])]
    else:
        raise UnsupportedError(
            "its tokeniser is not byte-level BPE, nor does it fall back on bytes"
        )

    before, after = _surrounding_tokens(tokenizer)
    fields = {
        **c_added_tokens(tokenizer, added, tables),
        "normalizer": _c_normalizer(normalizers, tables),
        "cut_count": len(cuts),
        "cuts": c_array("const struct cut", (_c_cut(cut, tables) for cut in cuts)),
        "tokens_before": tables.span(before),
        "tokens_after": tables.span(after),
        **c_vocabulary(model, added, tables, is_byte_level=is_byte_level),
    }
    return f"&(const struct tokenizer){c_struct(fields)}"


def _stages(part: Part | None, key: str) -> list[Part]:
    if part and part["type"] == "Sequence":
        return [stage for inner in part[key] for stage in _stages(inner, key)]
    return [part] if part else []


def _c_normalizer(stages: list[Part], tables: Tables) -> str:
    fields: dict[str, object] = {
        "prepends_sign": int(_PUTS_SIGN in stages),
        "replaces_spaces": int(_SIGNS_SPACES in stages),
    }
    if any(stage["type"] == "NFC" for stage in stages):
        form = ", ".join(map(tables.span, unicode.normal_form()))
        fields["form"] = f"&(const struct normal_form){{{form}}}"
    return c_struct(fields)


def _byte_level_cut(stage: Part) -> _Cut:
    match stage:
        case {"type": "ByteLevel", "add_prefix_space": adds_space, "use_regex": cuts}:
            steps = compile_pattern(_GPT2_WORDS) if cuts else []
            return _Cut(steps, "ANY_PIECE" if adds_space else "NO_PIECE")
        case {"type": "Digits", "individual_digits": singly}:
            digits = Step("REPEAT", 0, unicode.digits(), 1, 1 if singly else NO_LIMIT)
            return _Cut([digits, Step("MATCH")])
        case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}:
            return _Cut(compile_pattern(pattern))
        case {"pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}:
            return _Cut(compile_pattern(pattern), drops_gaps=True)
    raise UnsupportedError(f"its tokeniser has the stage {json.dumps(stage)}")


def _sentence_piece_cut(stages: list[Part]) -> _Cut:
    """Its converters have spelled the same few steps in several ways."""
    match stages:
        case [{"type": "Metaspace", "replacement": sign} as stage] if sign == SPACE_SIGN:
            steps = compile_pattern(f"[ {sign}][^ {sign}]*") if stage["split"] else []
            return _Cut(steps, _SPACED_PIECES[stage["prepend_scheme"]])
        case [first, second] if (first, second) == (_PUTS_SIGN, _SIGNS_SPACES):
            return _Cut()
        # No space is left for the second to cut at.
        case [first] | [first, {"type": "Split", "pattern": {"String": " "}, "invert": False}] if (
            first == _SIGNS_SPACES
        ):
            return _Cut()
    raise UnsupportedError(f"its tokeniser has the stages {json.dumps(stages)}")


def _c_cut(cut: _Cut, tables: Tables) -> str:
    rows = (
        f"{{{s.kind}, {s.distance}, {tables.span(s.characters)}, {s.least}, {s.most}u}}"
        for s in cut.steps
    )
    fields = {
        "pattern": c_array("const struct step", rows),
        "step_count": len(cut.steps),
        "adds_space": cut.adds_space,
        "drops_gaps": int(cut.drops_gaps),
    }
    return c_struct(fields)


def _surrounding_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Those that it puts around any text, such as one for the start."""
    one_token = Tokenizer(models.WordLevel({"a": 0})).encode("a")
    processor = tokenizer.backend_tokenizer.post_processor
    whole = processor.process(one_token) if processor else one_token
    position = whole.special_tokens_mask.index(0)
    return whole.ids[:position], whole.ids[position + 1 :]

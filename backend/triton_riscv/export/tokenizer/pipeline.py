"""A Hugging Face tokeniser as the `struct tokenizer` of tokenizer.h."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerBase

from ..codegen.literals import c_array, c_struct
from . import unicode
from .added_tokens import as_sought, c_added_tokens
from .regex import NO_LIMIT, RegexStep, compile_pattern
from .tables import Tables, UnsupportedError
from .vocabulary import SPACE_SIGN, Description, c_vocabulary

# The words of the pre-tokeniser ByteLevel, which its description leaves out.
_GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_SPACED_PIECES = {"never": "NO_PIECE", "always": "ANY_PIECE", "first": "FIRST_PIECE"}
_PUTS_SIGN = {"type": "Prepend", "prepend": SPACE_SIGN}
_SIGNS_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_SIGN}


class _PreTokenizer(NamedTuple):
    steps: Sequence[RegexStep] = ()
    adds_space: str = "NO_PIECE"
    drops_gaps: bool = False


def c_tokenizer(tokenizer: PreTrainedTokenizerBase, tables: Tables) -> str:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UnsupportedError(f"its tokeniser, {type(tokenizer).__name__}, is not BPE")
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    model, members = description["model"], _members(description["pre_tokenizer"], "pretokenizers")
    normalizers = _members(description["normalizer"], "normalizers")
    added = as_sought(tokenizer, description["added_tokens"])
    if model["type"] != "BPE":
        raise UnsupportedError(f"its tokeniser is {model['type']}, not BPE")
    if is_byte_level := bool(members) and members[-1]["type"] == "ByteLevel":
        if others := {member["type"] for member in normalizers} - {"NFC"}:
            raise UnsupportedError(f"its tokeniser has the normaliser {min(others)}")
        pre_tokenizers = [*map(_byte_level_pre_tokenizer, members)]
    elif model["byte_fallback"] and not model["ignore_merges"]:
        pre_tokenizers = [_sentence_piece_pre_tokenizer([*normalizers, *members])]
    else:
        raise UnsupportedError(
            "its tokeniser is not byte-level BPE, nor does it fall back on bytes"
        )

    before, after = _surrounding_tokens(tokenizer)
    fields = {
        **c_added_tokens(tokenizer, added, tables),
        "normalizer": _c_normalizer(normalizers, tables),
        "pre_tokenizer_count": len(pre_tokenizers),
        "pre_tokenizers": c_array(
            "const struct pre_tokenizer",
            (_c_pre_tokenizer(pre_tokenizer, tables) for pre_tokenizer in pre_tokenizers),
        ),
        "tokens_before": tables.span(before),
        "tokens_after": tables.span(after),
        **c_vocabulary(model, added, tables, is_byte_level=is_byte_level),
    }
    return f"&(const struct tokenizer){c_struct(fields)}"


def _members(part: Description | None, key: str) -> list[Description]:
    if part and part["type"] == "Sequence":
        return [member for inner in part[key] for member in _members(inner, key)]
    return [part] if part else []


def _c_normalizer(members: list[Description], tables: Tables) -> str:
    fields: dict[str, object] = {
        "prepends_sign": int(_PUTS_SIGN in members),
        "replaces_spaces": int(_SIGNS_SPACES in members),
    }
    if any(member["type"] == "NFC" for member in members):
        decompositions, classes, compositions = map(tables.span, unicode.normal_form())
        form = c_struct(decompositions=decompositions, classes=classes, compositions=compositions)
        fields["form"] = f"&(const struct normal_form){form}"
    return c_struct(fields)


def _byte_level_pre_tokenizer(member: Description) -> _PreTokenizer:
    match member:
        case {"type": "ByteLevel", "add_prefix_space": adds_space, "use_regex": splits}:
            steps = compile_pattern(_GPT2_WORDS) if splits else []
            return _PreTokenizer(steps, "ANY_PIECE" if adds_space else "NO_PIECE")
        case {"type": "Digits", "individual_digits": singly}:
            digits = RegexStep("REPEAT", 0, unicode.digits(), 1, 1 if singly else NO_LIMIT)
            return _PreTokenizer([digits, RegexStep("MATCH")])
        case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}:
            return _PreTokenizer(compile_pattern(pattern))
        case {"pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}:
            return _PreTokenizer(compile_pattern(pattern), drops_gaps=True)
    raise UnsupportedError(f"its tokeniser has the pre-tokeniser {json.dumps(member)}")


def _sentence_piece_pre_tokenizer(members: list[Description]) -> _PreTokenizer:
    """Its converters have spelled the same few steps in several ways."""
    match members:
        case [{"type": "Metaspace", "replacement": sign} as member] if sign == SPACE_SIGN:
            steps = compile_pattern(f"[ {sign}][^ {sign}]*") if member["split"] else []
            return _PreTokenizer(steps, _SPACED_PIECES[member["prepend_scheme"]])
        case [first, second] if (first, second) == (_PUTS_SIGN, _SIGNS_SPACES):
            return _PreTokenizer()
        # No space is left for the second to split at.
        case [first] | [first, {"type": "Split", "pattern": {"String": " "}, "invert": False}] if (
            first == _SIGNS_SPACES
        ):
            return _PreTokenizer()
    raise UnsupportedError(f"its tokeniser has the steps {json.dumps(members)}")


def _c_pre_tokenizer(pre_tokenizer: _PreTokenizer, tables: Tables) -> str:
    rows = (
        c_struct(
            kind=step.kind,
            distance=step.distance,
            set=tables.span(step.characters),
            least=step.least,
            most=f"{step.most}u",
        )
        for step in pre_tokenizer.steps
    )
    fields = {
        "pattern": c_array("const struct regex_step", rows),
        "step_count": len(pre_tokenizer.steps),
        "adds_space": pre_tokenizer.adds_space,
        "drops_gaps": int(pre_tokenizer.drops_gaps),
    }
    return c_struct(fields)


def _surrounding_tokens(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """Those that it puts around any text, such as one for the start."""
    one_token = Tokenizer(models.WordLevel({"a": 0})).encode("a")
    processor = tokenizer.backend_tokenizer.post_processor
    whole = processor.process(one_token) if processor else one_token
    position = whole.special_tokens_mask.index(0)
    return whole.ids[:position], whole.ids[position + 1 :]

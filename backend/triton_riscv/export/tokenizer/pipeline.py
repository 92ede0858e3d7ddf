"""A Hugging Face tokeniser as the `struct tokenizer` of tokenizer.h."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tokenizers import Tokenizer, models
from tokenizers.decoders import Decoder
from transformers import PreTrainedTokenizerBase

from ..codegen.literals import c_array, c_struct
from . import unicode
from .added_tokens import as_sought, c_added_tokens
from .lexicon import c_lexicon
from .normalizer import c_normalizer
from .regex import NO_LIMIT, RegexStep, c_pattern, compile_pattern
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
        raise UnsupportedError(f"its tokeniser, {type(tokenizer).__name__}, is written in Python")
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    model, members = description["model"], _members(description["pre_tokenizer"], "pretokenizers")
    normalizers = _members(description["normalizer"], "normalizers")
    added = as_sought(tokenizer, description["added_tokens"])
    decoder, last = tokenizer.backend_tokenizer.decoder, members[-1]["type"] if members else None
    has_sign = last == "Metaspace"
    if model["type"] in ("WordPiece", "Unigram"):
        pre_tokenizers = [*map(_splitter, members[:-1] if has_sign else members)]
        if has_sign:
            pre_tokenizers.append(_last_metaspace(members[-1], [*normalizers, *members[:-1]]))
        pieces = c_lexicon(model, added, decoder, tables)
    elif model["type"] != "BPE":
        raise UnsupportedError(f"its tokeniser is {model['type']}")
    elif last == "ByteLevel":
        pre_tokenizers = [*map(_byte_level_pre_tokenizer, members)]
        pieces = c_vocabulary(model, added, tables, is_byte_level=True)
    elif model["byte_fallback"] and not model["ignore_merges"]:
        pre_tokenizers, has_sign = [_sentence_piece_pre_tokenizer([*normalizers, *members])], True
        pieces = c_vocabulary(model, added, tables, is_byte_level=False)
    else:
        raise UnsupportedError(
            "its tokeniser is not byte-level BPE, nor does it fall back on bytes"
        )

    before, after = surrounding_tokens(tokenizer)
    fields = {
        **c_added_tokens(tokenizer, added, tables),
        "normalizer": c_normalizer(normalizers, tables),
        "pre_tokenizer_count": len(pre_tokenizers),
        "pre_tokenizers": c_array(
            "const struct pre_tokenizer",
            (_c_pre_tokenizer(pre_tokenizer, tables) for pre_tokenizer in pre_tokenizers),
        ),
        "space_sign": ord(SPACE_SIGN if has_sign else " "),
        "tokens_before": tables.span(before),
        "tokens_after": tables.span(after),
        "drops_first_space": int(_drops_first_space(decoder)),
        **pieces,
    }
    return f"&(const struct tokenizer){c_struct(fields)}"


def _drops_first_space(decoder: Decoder | None) -> bool:
    """Whether a piece that starts a word has a space only after another piece."""
    if decoder is None:
        return True
    return any(
        decoder.decode([piece]) == "a" and decoder.decode([piece, piece]) == "a a"
        for piece in ("a", f"{SPACE_SIGN}a")
    )


def _members(part: Description | None, key: str) -> list[Description]:
    if part and part["type"] == "Sequence":
        return [member for inner in part[key] for member in _members(inner, key)]
    return [part] if part else []


def _byte_level_pre_tokenizer(member: Description) -> _PreTokenizer:
    if member["type"] != "ByteLevel":
        return _splitter(member)
    steps = compile_pattern(_GPT2_WORDS) if member["use_regex"] else []
    return _PreTokenizer(steps, "ANY_PIECE" if member["add_prefix_space"] else "NO_PIECE")


def _splitter(member: Description) -> _PreTokenizer:
    """One that changes no character."""
    match member:
        case {"type": "Digits", "individual_digits": singly}:
            digits = RegexStep("REPEAT", 0, unicode.digits(), 1, 1 if singly else NO_LIMIT)
            return _PreTokenizer([digits, RegexStep("MATCH")])
        case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}:
            return _PreTokenizer(compile_pattern(pattern))
        case {"pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}:
            return _PreTokenizer(compile_pattern(pattern), drops_gaps=True)
        case {"type": "WhitespaceSplit"}:
            return _PreTokenizer(compile_pattern(r"\S+"), drops_gaps=True)
        case {"type": "BertPreTokenizer"}:
            punctuation, letters = unicode.bert_separators()
            mark = [RegexStep("REPEAT", 0, punctuation, 1, 1), RegexStep("MATCH")]
            word = [RegexStep("REPEAT", 0, letters, 1, NO_LIMIT), RegexStep("MATCH")]
            return _PreTokenizer([RegexStep("EITHER", 3), *mark, *word], drops_gaps=True)
    raise UnsupportedError(f"its tokeniser has the pre-tokeniser {json.dumps(member)}")


def _last_metaspace(member: Description, earlier: list[Description]) -> _PreTokenizer:
    """Which piece is the first depends on offsets in the text as it came, which we do not keep."""
    if earlier and member["prepend_scheme"] == "first":
        raise UnsupportedError(
            "its tokeniser has other steps before a Metaspace for the first word"
        )
    return _sentence_piece_pre_tokenizer([member])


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
    fields = {
        **c_pattern(pre_tokenizer.steps, tables),
        "adds_space": pre_tokenizer.adds_space,
        "drops_gaps": int(pre_tokenizer.drops_gaps),
    }
    return c_struct(fields)


def surrounding_tokens(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """Those that it puts around any text, such as one for the start."""
    one_token = Tokenizer(models.WordLevel({"a": 0})).encode("a")
    processor = tokenizer.backend_tokenizer.post_processor
    whole = processor.process(one_token) if processor else one_token
    position = whole.special_tokens_mask.index(0)
    return whole.ids[:position], whole.ids[position + 1 :]

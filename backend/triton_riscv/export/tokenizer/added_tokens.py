"""The tokens that are found in a text before it is split, as the C `struct added_tokens`."""

from collections.abc import Mapping

from transformers import PreTrainedTokenizerBase

from ..codegen.literals import c_array, c_struct
from . import unicode
from .tables import Tables, c_text
from .vocabulary import Description


def as_sought(tokenizer: PreTrainedTokenizerBase, added: list[Description]) -> list[Description]:
    """A token that is sought in the normalised text is normalised too."""
    normalizer = tokenizer.backend_tokenizer.normalizer
    return [
        token | {"content": normalizer.normalize_str(token["content"])}
        if normalizer and token["normalized"]
        else token
        for token in added
    ]


def c_added_tokens(
    tokenizer: PreTrainedTokenizerBase, added: list[Description], tables: Tables
) -> dict[str, object]:
    """Fields of the `struct tokenizer`."""
    raw: dict[str, dict[str, object]] = {}
    normalized: dict[str, dict[str, object]] = {}
    for token in added:
        fields = {
            "id": token["id"],
            "takes_spaces_before": int(token["lstrip"]),
            "takes_spaces_after": int(token["rstrip"]),
            "is_whole_word": int(token["single_word"]),
            "stays_text": int(token["special"] and tokenizer.split_special_tokens),
        }
        # Of two that become the same text, the library finds either, by chance.
        (normalized if token["normalized"] else raw).setdefault(token["content"], fields)
    has_whole_words = any(token["single_word"] for token in added)
    return {
        "raw_added": _c_sorted(raw),
        "normalized_added": _c_sorted(normalized),
        "spaces": tables.span(unicode.matching(r"\s")),
        "word_characters": tables.span(unicode.word_characters() if has_whole_words else ()),
    }


def c_control_tokens(tokenizer: PreTrainedTokenizerBase, template: str) -> str:
    """Those that a sanitised message cannot spell."""
    texts = tokenizer._get_control_tokens(template)
    return _c_sorted({text: {"id": tokenizer.convert_tokens_to_ids(text)} for text in texts})


def _c_sorted(tokens: Mapping[str, Mapping[str, object]]) -> str:
    rows = [c_struct({"text": c_text(text), **tokens[text]}) for text in sorted(tokens) if text]
    return c_struct({"at": c_array("const struct added_token", rows), "count": len(rows)})

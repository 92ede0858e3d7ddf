"""A BPE model's tokens and merges, as fields of the `struct tokenizer` of tokenizer.h."""

from itertools import accumulate
from typing import Any

from .tables import Tables, UnsupportedError

Description = dict[str, Any]
"""A tokeniser's description in JSON, or a part of that."""

SPACE_SIGN = "\u2581"
"""How SentencePiece spells a space."""

# A byte-level vocabulary spells a printable byte as itself, and numbers the others from U+0100.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}
FALLBACK_BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}


def _from_bytes(token: str) -> bytes:
    """An added token may be spelled as plain text."""
    return bytes(map(_BYTES.__getitem__, token)) if _BYTES.keys() >= {*token} else token.encode()


def _as_text(added: str) -> bytes:
    """The library decodes an added "é" as the one byte that it spells, which is no text."""
    try:
        return _from_bytes(added).decode().encode()
    except UnicodeDecodeError:
        return added.encode()


def _from_letters(token: str) -> bytes:
    if token in FALLBACK_BYTES:
        return bytes([FALLBACK_BYTES[token]])
    return token.replace(SPACE_SIGN, " ").encode()


def _smallest_tokens(
    model: Description, tables: Tables, *, is_byte_level: bool
) -> dict[str, object]:
    ids = model["vocab"]
    names = _BYTES if is_byte_level else FALLBACK_BYTES
    byte_tokens = sorted((byte, ids[name]) for name, byte in names.items() if name in ids)
    letters = {}
    if not is_byte_level:
        letters = {ord(token): index for token, index in ids.items() if len(token) == 1}
        letters[ord(" ")] = ids[SPACE_SIGN]
    # UTF-8 has no other bytes, and one that is a whole character may have a token as that.
    needed = {*range(0xC0), *range(0xC2, 0xF5)} - {code for code in letters if code < 0x80}
    if needed - dict(byte_tokens).keys() and (model["unk_token"] or model["byte_fallback"]):
        raise UnsupportedError("its tokeniser has a token for unknown bytes")
    return {
        "byte_tokens": tables.span(byte_tokens),
        "letter_tokens": tables.span(sorted(letters.items())),
    }


def c_vocabulary(
    model: Description, added: list[Description], tables: Tables, *, is_byte_level: bool
) -> dict[str, object]:
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model[option]:
            raise UnsupportedError(f"its tokeniser has a {option}")
    ids, spelled = model["vocab"], _from_bytes if is_byte_level else _from_letters
    spellings = {index: spelled(token) for token, index in ids.items()}
    for token in added:
        if is_byte_level:
            spellings.setdefault(token["id"], _as_text(token["content"]))
        else:
            spellings[token["id"]] = _from_letters(token["content"])
    longest = max(map(len, spellings.values()))
    merges = {
        (ids[left], ids[right]): (rank, ids[left + right])
        for rank, (left, right) in enumerate(model["merges"])
    }
    whole = []
    if model["ignore_merges"]:  # no word is spelled as plain text, as an added token may be
        whole = [index for token, index in ids.items() if _BYTES.keys() >= {*token}]
    return {
        **_smallest_tokens(model, tables, is_byte_level=is_byte_level),
        "whole_words": tables.span(sorted(whole, key=spellings.__getitem__)),
        "merges": tables.span((*pair, *merges[pair]) for pair in sorted(merges)),
        **c_spellings(spellings, added, tables),
        "longest_token": longest,
    }


def c_spellings(
    spellings: dict[int, bytes], added: list[Description], tables: Tables
) -> dict[str, object]:
    """What is written for each token."""
    pieces = [spellings.get(index, b"") for index in range(max(spellings) + 1)]
    return {
        "starts": tables.span(accumulate(map(len, pieces), initial=0)),
        "bytes": f"(const unsigned char *){tables.blob(b''.join(pieces))}",
        "special_tokens": tables.span(sorted(t["id"] for t in added if t["special"])),
    }

"""A WordPiece or Unigram model's pieces, as fields of the `struct tokenizer` of tokenizer.h."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np
from tokenizers.decoders import Decoder

from ..codegen.literals import c_struct
from .tables import Tables, UnsupportedError
from .vocabulary import FALLBACK_BYTES, Description, c_spellings

_UNKNOWN_PENALTY = 10  # SentencePiece's, below the lowest score
_LONG_TOKEN = 256
"""Spaces and unknown words can make a token of any length. A file's limit allows for this many."""


def c_lexicon(
    model: Description, added: list[Description], decoder: Decoder | None, tables: Tables
) -> dict[str, object]:
    if model["type"] == "WordPiece":
        ids, fields = model["vocab"], _word_piece(model, tables)
    else:
        ids = {piece: index for index, (piece, _) in enumerate(model["vocab"])}
        fields = _unigram(model, ids, tables)
    pieces = sorted((piece.encode(), index) for piece, index in ids.items() if piece)
    lexicon = c_struct(
        tokens=tables.span(index for _, index in pieces),
        starts=tables.span(accumulate((len(piece) for piece, _ in pieces), initial=0)),
        bytes=f"(const unsigned char *){tables.blob(b''.join(piece for piece, _ in pieces))}",
    )
    names = {index: piece for piece, index in ids.items()}
    names |= {token["id"]: token["content"] for token in added}
    has_bytes = model.get("byte_fallback", False)
    spellings = {index: _spelled(name, decoder, has_bytes) for index, name in names.items()}
    return {
        **fields,
        "lexicon": lexicon,
        **c_spellings(spellings, added, tables),
        "longest_token": _LONG_TOKEN,
    }


def _word_piece(model: Description, tables: Tables) -> dict[str, object]:
    if model["unk_token"] not in model["vocab"]:
        raise UnsupportedError("its tokeniser has no token for unknown words")
    return {
        "model": "WORD_PIECE",
        "unknown": model["vocab"][model["unk_token"]],
        "continuing_prefix": tables.span(model["continuing_subword_prefix"].encode()),
        "longest_word": model["max_input_chars_per_word"],
    }


def _unigram(model: Description, ids: Mapping[str, int], tables: Tables) -> dict[str, object]:
    if model["unk_id"] is None:
        raise UnsupportedError("its tokeniser has no token for unknown characters")
    scores = np.array([score for _, score in model["vocab"]], "<f8")
    names = FALLBACK_BYTES if model["byte_fallback"] else {}
    return {
        "model": "UNIGRAM",
        "unknown": model["unk_id"],
        "scores": f"(const double *){tables.blob(scores.tobytes())}",
        "unknown_score": float(scores.min() - _UNKNOWN_PENALTY).hex(),
        "byte_tokens": tables.span((byte, ids[k]) for k, byte in names.items() if k in ids),
    }


def _spelled(piece: str, decoder: Decoder | None, has_bytes: bool) -> bytes:
    """As it is written after another. These decoders take each piece by itself."""
    if has_bytes and piece in FALLBACK_BYTES:
        return bytes([FALLBACK_BYTES[piece]])
    return str(decoder.decode(["a", piece])[1:] if decoder else f" {piece}").encode()

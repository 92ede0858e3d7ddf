"""The program `generate`: what it knows of its model, as the `struct language_model`."""

from collections.abc import Iterable
from typing import Any

from ...program import c_string
from ..folder import Executable, Progress
from . import chat
from .generation_config import c_sampling_settings, c_stopping_criteria, settings_of
from .tables import Tables, UnsupportedError, c_struct
from .tokenizer import c_tokenizer

NAME = "generate"
_PARTS = (
    *("generate", "prompt", "text", "normalizer", "pattern", "tokenizer"),
    *chat.PARTS,
    *("sampling", "logits_processors", "stopping_criteria"),
)


def generate_program(
    name: str,
    tokenizer: Any,
    end_tokens: Iterable[int],
    progress: Progress,
    *,
    vocabulary: int,
    context: int,
    batch: int,
    generation_config: Any = None,
    refills_cache_after: int = 0,
) -> Executable:
    """`tokenizer` may be None."""
    tables = Tables()
    settings = settings_of(generation_config)
    fields = {
        "name": c_string(name),
        "vocabulary": vocabulary,
        "context": context,
        "batch": batch,
        "refills_cache_after": refills_cache_after,
        "end_tokens": tables.span(sorted(set(end_tokens))),
        "sampling": c_sampling_settings(settings, tables, vocabulary),
        "stopping": c_stopping_criteria(settings, tables, vocabulary, tokenizer),
    }
    try:
        if tokenizer is None:
            raise UnsupportedError("it came with no tokeniser")
        fields["tokenizer"] = c_tokenizer(tokenizer, tables)
        fields["chat"] = chat.c_chat(tokenizer, tables)
    except UnsupportedError as why:
        fields["why_no_chat" if "tokenizer" in fields else "why_no_tokenizer"] = c_string(str(why))
        if "tokenizer" not in fields:
            progress(f"warning: {NAME} will take only --ids: {why}")
        elif tokenizer.chat_template:
            progress(f"warning: {NAME} will not take --chat: {why}")
    source = (
        f'#include "language.h"\n{tables.declarations()}'
        f"const struct language_model this_model = {c_struct(fields)};\n"
    )
    return Executable(NAME, _PARTS, source, tables.files)

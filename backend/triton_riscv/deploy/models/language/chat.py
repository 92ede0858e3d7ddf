"""A chat template as the `struct chat` of language.h. A board has no Jinja to render it."""

import sys
from typing import Any

from jinja2 import TemplateError

from .tables import Tables, UnsupportedError

_USER, _SYSTEM = "\ue000user\ue000", "\ue000system\ue000"


def c_chat(tokenizer: Any, tables: Tables) -> str:
    if not tokenizer.chat_template:
        raise UnsupportedError("the model has no chat template")
    if not (alone := _around(tokenizer, user=_USER)):
        raise UnsupportedError("its chat template does not repeat the user's message")
    both = _around(tokenizer, system=_SYSTEM, user=_USER)
    trims = _around(tokenizer, user=f" {_USER}\n") is None
    spaces = (code for code in range(sys.maxunicode) if chr(code).isspace()) if trims else ()
    fields = [
        *map(tables.text, alone),
        str(int(both is not None)),
        *map(tables.text, both or [""] * 3),
        tables.span(edge for code in spaces for edge in (code, code + 1)),
    ]
    return f"&(const struct chat){{{', '.join(fields)}}}"


def _around(tokenizer: Any, **contents: str) -> list[str] | None:
    """The text around these messages, if it has each of them once, unchanged and in order."""
    messages = [{"role": role, "content": content} for role, content in contents.items()]
    try:
        rest = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    except TemplateError:
        return None
    pieces = []
    for content in contents.values():
        if rest.count(content) != 1:
            return None
        piece, rest = rest.split(content)
        pieces.append(piece)
    return [*pieces, rest]

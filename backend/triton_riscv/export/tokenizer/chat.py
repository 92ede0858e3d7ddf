"""A tokeniser's chat template as the `struct chat` of chat.h."""

from jinja2 import nodes
from transformers import PreTrainedTokenizerBase

from ..codegen.literals import c_struct
from . import unicode
from .added_tokens import c_control_tokens
from .tables import Tables, UnsupportedError
from .template import c_nodes, compile_template


def c_chat(tokenizer: PreTrainedTokenizerBase, tables: Tables) -> str:
    if not tokenizer.chat_template:
        raise UnsupportedError("the model has no chat template")
    if isinstance(tokenizer.chat_template, dict) and "default" not in tokenizer.chat_template:
        raise UnsupportedError("none of the model's chat templates is named 'default'")
    source = tokenizer.get_chat_template()
    fields = {
        "template": c_template(source, tokenizer.special_tokens_map, tables),
        "sanitizes": int(tokenizer.sanitize_control_tokens),
        "control_tokens": c_control_tokens(tokenizer, source),
    }
    return f"&(const struct chat){c_struct(fields)}"


def c_template(source: str, variables: dict[str, str], tables: Tables) -> str:
    """A `struct chat_template`."""
    root = compile_template(_parse(source), variables)
    symbol = f"template{len(tables.definitions)}"
    tables.definitions.append(c_nodes(root, symbol))
    characters = {name: tables.span(rows) for name, rows in unicode.python_tables().items()}
    pointer = f"&(const struct character_tables){c_struct(characters)}"
    return c_struct({"root": symbol, "characters": pointer})


def _parse(source: str) -> nodes.Template:
    """In transformers' own environment, which has its tags and its rules for white space."""
    from transformers.utils.chat_template_utils import _compile_jinja_template

    try:
        tree: nodes.Template = _compile_jinja_template(source).environment.parse(source)
    except Exception as error:  # compiling also computes the constants, which can raise anything
        raise UnsupportedError(f"the model's chat template does not compile: {error}") from None
    return tree

"""Describes a language model to backend/runtime/llm, as its `triton_riscv_llm`."""

from collections.abc import Iterable
from typing import NamedTuple

from transformers import GenerationConfig, PreTrainedTokenizerBase

from ....deploy.program import c_string
from ...codegen.literals import c_struct
from ...folder import Progress, Task
from ...tokenizer.chat import c_chat
from ...tokenizer.pipeline import c_tokenizer
from ...tokenizer.tables import Tables, UnsupportedError
from ..pretrained.c_task import INPUT_FILES, JSON_FILES, PLAN, SERVER_FILES, TEXT_FILES, c_task
from .generation_config import (
    c_beam_settings,
    c_logits_processors,
    c_stopping_criteria,
    settings_of,
    start_token,
)

LLM_FILES = ("llm/**/*.c", *TEXT_FILES)
SESSION_SERVER_FILES = ("programs/serve/session_service.c", "programs/sessions.c", *SERVER_FILES)
PROGRAMS = {
    "generate": ("programs/generate/*.c", "programs/sessions.c", *INPUT_FILES, *JSON_FILES),
    "serve": ("programs/serve/completions.c", *SESSION_SERVER_FILES),
}


class Network(NamedTuple):
    """As `struct network_tables`."""

    context: int
    batch: int
    step: int
    first_function: int = 0
    hidden: int = 0
    refills_cache_after: int = 0
    switch_lengths: tuple[int, ...] = ()
    encoder: int = 0

    def in_c(self, tables: Tables) -> str:
        fields = self._asdict() | {"switch_lengths": tables.span(self.switch_lengths)}
        return f"&(const struct network_tables){c_struct(fields)}"


class Draft(NamedTuple):
    network: Network
    cost: float
    """Of its pass, as a share of the model's."""


def generation_task(
    name: str,
    tokenizer: PreTrainedTokenizerBase | None,
    end_tokens: Iterable[int],
    progress: Progress,
    *,
    vocabulary: int,
    network: Network,
    draft: Draft | None = None,
    generation_config: GenerationConfig | None = None,
) -> Task:
    tables = Tables()
    llm = c_llm(
        name, tokenizer, end_tokens, progress, tables,
        vocabulary=vocabulary, network=network, draft=draft, generation_config=generation_config,
    )  # fmt: skip
    return c_task(
        {"llm": llm},
        tables,
        programs=PROGRAMS,
        library_files=LLM_FILES,
        headers=("llm/session.h",),
        inner_header="llm/internal.h",
    )


def c_llm(
    name: str,
    tokenizer: PreTrainedTokenizerBase | None,
    end_tokens: Iterable[int],
    progress: Progress,
    tables: Tables,
    *,
    vocabulary: int,
    network: Network,
    draft: Draft | None = None,
    generation_config: GenerationConfig | None = None,
    takes_audio: bool = False,
) -> str:
    settings = settings_of(generation_config)
    public: dict[str, object] = {
        "name": c_string(name),
        "vocabulary": vocabulary,
        "context": network.context,
        "has_encoder": int(bool(network.encoder)),
    }
    inner: dict[str, object] = {
        "plan": PLAN,
        "network": network.in_c(tables),
        "end_tokens": tables.span(sorted(set(end_tokens))),
        "beams": c_beam_settings(settings),
        "takes_audio": int(takes_audio),
        "processors": c_logits_processors(settings, tables, vocabulary),
        "stopping": c_stopping_criteria(settings, tables, vocabulary, tokenizer),
    }
    if network.encoder:
        inner["start_token"] = start_token(settings, vocabulary)
    if draft:
        inner |= {"draft": draft.network.in_c(tables), "draft_cost": f"{draft.cost:.4f}F"}
    try:
        if tokenizer is None:
            raise UnsupportedError("it came with no tokeniser")
        inner["tokenizer"] = c_tokenizer(tokenizer, tables)
        inner["chat"] = c_chat(tokenizer, tables)
    except UnsupportedError as why:
        public["why_no_chat"] = c_string(str(why))
        if "tokenizer" not in inner:
            public["why_no_tokenizer"] = c_string(str(why))
            progress(f"warning: generate will take only --ids: {why}")
        elif tokenizer is not None and tokenizer.chat_template:
            progress(f"warning: generate will not take --chat: {why}")
    public["tables"] = f"&(const struct triton_riscv_llm_tables){c_struct(inner)}"
    return c_struct(public)

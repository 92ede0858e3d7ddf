"""Describes a language model to backend/runtime/llm, as its `triton_riscv_llm`."""

from collections.abc import Iterable
from typing import NamedTuple

from transformers import GenerationConfig, PreTrainedTokenizerBase

from ....deploy.program import c_string
from ...codegen.literals import c_struct
from ...folder import RUN, Progress, Task
from ...tokenizer.chat import c_chat
from ...tokenizer.pipeline import c_tokenizer
from ...tokenizer.tables import Tables, UnsupportedError
from .generation_config import c_logits_processors, c_stopping_criteria, settings_of

LIBRARY = "model"
PROGRAMS = RUN | {"generate": ("programs/generate.c", "programs/prompt.c")}
_DECLARATION = f"extern const triton_riscv_llm {LIBRARY}_llm;\n"


class Network(NamedTuple):
    """As `struct network_tables`."""

    context: int
    batch: int
    step: int
    first_function: int = 0
    hidden: int = 0
    refills_cache_after: int = 0
    switch_lengths: tuple[int, ...] = ()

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
    tables, settings = Tables(), settings_of(generation_config)
    public: dict[str, object] = {
        "name": c_string(name),
        "vocabulary": vocabulary,
        "context": network.context,
    }
    inner: dict[str, object] = {
        "plan": f"&{LIBRARY}_plan",
        "network": network.in_c(tables),
        "end_tokens": tables.span(sorted(set(end_tokens))),
        "processors": c_logits_processors(settings, tables, vocabulary),
        "stopping": c_stopping_criteria(settings, tables, vocabulary, tokenizer),
    }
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
    return Task(
        programs=PROGRAMS,
        library_files=("text/**/*.c", "llm/**/*.c"),
        headers=("llm/session.h",),
        declarations=f"\n/* For triton_riscv_session_new. */\n{_DECLARATION}",
        tables=(
            f'#include "llm/internal.h"\nextern const struct plan {LIBRARY}_plan;\n'
            f"{tables.declarations()}const triton_riscv_llm {LIBRARY}_llm = {c_struct(public)};\n"
        ),
        data=tables.files,
        program_sources={
            "generate": f'#include "programs/prompt.h"\n{_DECLARATION}'
            f"const triton_riscv_llm *const this_llm = &{LIBRARY}_llm;\n"
        },
    )

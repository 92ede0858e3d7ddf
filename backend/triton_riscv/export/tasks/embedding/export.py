"""Exports a sentence-transformers model."""

from pathlib import Path

import torch
import transformers
from tokenizers import normalizers
from transformers import PreTrainedTokenizerBase

from ....deploy.program import c_string
from ....errors import InputError
from ....kernels.tiles import chosen_for
from ....kernels.weight_formats import WEIGHT_FORMATS
from ....torch.tracing.modules import Example, lower_module
from ....torch.tracing.state import Call
from ...codegen.literals import c_struct
from ...folder import RUN, Progress, check_destination, write_folder
from ...machine import Machine
from ...plan.planner import make_plan
from ...tokenizer.pipeline import c_tokenizer, surrounding_tokens
from ...tokenizer.tables import Tables, UnsupportedError, c_text
from ..pretrained.c_task import INPUT_FILES, LIBRARY, PLAN, SERVER_FILES, TEXT_FILES, c_task
from ..pretrained.model_code import naming_failures
from ..pretrained.options import Options
from ..pretrained.source import Source, load
from .modules import Embedder

_PROGRAMS = {
    "embed": ("programs/embed.c", *INPUT_FILES),
    "serve": ("programs/serve/embeddings.c", *SERVER_FILES),
}
_LONGEST_DEFAULT = 8192


def export_embedder(
    source: Source, folder: Path, machine: Machine, progress: Progress, options: Options
) -> None:
    check_destination(folder, LIBRARY, [*RUN, *_PROGRAMS])
    settings = source.read_json("sentence_bert_config.json") or {}
    tokenizer, tables = load(transformers.AutoTokenizer, source.name), Tables()
    try:
        if tokenizer.truncation_side != "right":
            raise UnsupportedError("its tokeniser cuts a long text at its start")
        if settings.get("do_lower_case") and hasattr(tokenizer, "backend_tokenizer"):
            own = tokenizer.backend_tokenizer.normalizer
            steps = [normalizers.Lowercase(), *([own] if own else [])]
            tokenizer.backend_tokenizer.normalizer = normalizers.Sequence(steps)
        in_c = c_tokenizer(tokenizer, tables)
    except UnsupportedError as why:
        raise InputError(f"cannot export {source.name}: {why}") from None
    most = _most_tokens(source, tokenizer, settings.get("max_seq_length"), options.context)
    least = max(sum(map(len, surrounding_tokens(tokenizer))), 1)
    prompt = _default_prompt(source)
    progress("loading the weights")
    embedder = Embedder(source, has_prompt=bool(prompt)).eval()
    progress("tracing, and lowering to Triton kernels")
    ids = torch.tensor(tokenizer.encode("a" + " a" * most, truncation=True, max_length=most))
    sizes = ({0: torch.export.Dim("tokens", min=least, max=most)},)
    with naming_failures(source.config.model_type), chosen_for(machine.cpu.target):
        with torch.no_grad():
            width = len(embedder(ids[:least]))
        example = Example(Call("forward", ((ids,), {})), sizes)
        entry_points = lower_module(embedder, [example], WEIGHT_FORMATS[options.weights or "f32"])
    inner = c_struct(plan=PLAN, tokenizer=in_c, prompt=c_text(prompt))
    public = c_struct(
        name=c_string(source.name),
        width=width,
        most_tokens=most,
        tables=f"&(const struct triton_riscv_embedder_tables){inner}",
    )
    task = c_task(
        {"embedder": public},
        tables,
        programs=_PROGRAMS,
        library_files=("embedding/*.c", *TEXT_FILES),
        headers=("embedding/embedder.h",),
        inner_header="embedding/tables.h",
    )
    write_folder(make_plan(entry_points), folder, LIBRARY, machine, task, progress)


def _most_tokens(
    source: Source, tokenizer: PreTrainedTokenizerBase, declared: int | None, wanted: int | None
) -> int:
    limit = min(tokenizer.model_max_length, source.positions or _LONGEST_DEFAULT)
    if wanted and wanted > max(limit, declared or 0):
        raise InputError(f"--context is {wanted}, but {source.name} takes only {limit} tokens")
    return int(wanted or declared or limit)


def _default_prompt(source: Source) -> str:
    config = source.read_json("config_sentence_transformers.json") or {}
    return str((config.get("prompts") or {}).get(config.get("default_prompt_name")) or "")

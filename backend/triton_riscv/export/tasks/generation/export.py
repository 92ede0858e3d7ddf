"""Exports a language model, and perhaps a draft model with it, as one folder."""

from dataclasses import replace
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from ....errors import InputError
from ...folder import RUN, Progress, check_destination, write_folder
from ...machine import Machine
from ...plan.planner import make_plan
from ..pretrained.c_task import LIBRARY
from ..pretrained.options import Options
from ..pretrained.source import Source
from . import description
from .generation_config import end_tokens, sampling_flags, settings_of
from .network import Lowered, lower_model, spill_beside


def export_language_model(
    source: Source,
    folder: Path,
    machine: Machine,
    progress: Progress,
    options: Options,
    draft: Source | None = None,
) -> None:
    check_destination(folder, LIBRARY, [*RUN, *description.PROGRAMS])
    tokenizer = source.load_tokenizer()
    if draft:
        _check_draft(source, tokenizer, draft)
    with spill_beside(folder) as spill:
        model = lower_model(source, tokenizer, options, machine, spill, progress)
        entry_points, drafting = model.entry_points, None
        if draft:
            progress(f"note: next is the draft model, {draft.name}")
            shorter = min(model.network.context, draft.positions or model.network.context)
            own = replace(options, context=shorter)
            lowered = lower_model(draft, tokenizer, own, machine, spill, progress)
            drafting = _describe_draft(model, lowered, progress)
            entry_points = entry_points + [
                each._replace(name=f"draft_{each.name}") for each in lowered.entry_points
            ]
    progress("making the tokeniser's tables")
    settings = settings_of(model.generation_config)
    if flags := sampling_flags(settings):
        progress(f"note: generate is greedy, and the model's authors sample with {flags}")
    if (beams := settings.get("num_beams", 1)) != 1:
        progress(f"note: the model's authors search {beams} beams; --beams 1 is much faster")
    task = description.generation_task(
        source.name,
        tokenizer,
        end_tokens(settings),
        progress,
        vocabulary=model.vocabulary,
        network=model.network,
        draft=drafting,
        generation_config=model.generation_config,
    )
    write_folder(make_plan(entry_points), folder, LIBRARY, machine, task, progress)


def _check_draft(source: Source, tokenizer: PreTrainedTokenizerBase | None, draft: Source) -> None:
    if source.config.is_encoder_decoder or draft.config.is_encoder_decoder:
        raise InputError("--draft is only for causal language models")
    own = draft.load_tokenizer()
    sizes = {each.config.get_text_config().vocab_size for each in (source, draft)}
    if len(sizes) > 1 or (own and tokenizer and own.get_vocab() != tokenizer.get_vocab()):
        raise InputError(
            f"{draft.name} cannot guess for {source.name}: their vocabularies differ. Take a "
            "smaller model of the same family"
        )


def _describe_draft(model: Lowered, draft: Lowered, progress: Progress) -> description.Draft:
    cost = draft.parameters / model.parameters
    if cost > 0.5:
        progress(f"warning: the draft model has {cost:.0%} of the weights, so it will seldom pay")
    return description.Draft(draft.network._replace(first_function=len(model.entry_points)), cost)

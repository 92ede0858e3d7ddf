"""Loads a causal language model, and exports it with a function for prompts and one for a token."""

from pathlib import Path
from typing import Any

import torch
import transformers

from ....errors import InputError
from ....torch.exporting import lower_programs
from ..folder import RUN, Machine, Progress, check_destination, write_folder
from ..plan import make_plan
from . import program
from .cached import Cached
from .generation_config import end_tokens, settings_of
from .tracing import trace

DEFAULT_CONTEXT = 2048
_BATCH = 128
"""The most tokens of a prompt in one call: enough to repay reading the weights."""
_NAME = "model"
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "tokenizer.model")


def export_language_model(
    source: str,
    folder: Path,
    machine: Machine,
    progress: Progress,
    *,
    weights: str,
    context: int | None,
) -> None:
    check_destination(folder, _NAME, [RUN.name, program.NAME])
    if not Path(source).is_dir() and (Path(source).exists() or source.startswith((".", "/", "~"))):
        raise InputError(f"{source} is not a folder; give the one that holds config.json")
    progress(f"loading {source}")
    config = _load(transformers.AutoConfig, source)
    context = _context(source, config, context)
    model, tokenizer = _load_model(source, config), _load_tokenizer(source)
    batch = min(_BATCH, context)
    with torch.no_grad():
        cached = Cached(model, context, torch.float32)
        progress("making the tokeniser's tables")
        sizes = {"vocabulary": cached.vocabulary, "context": context, "batch": batch}
        ends = end_tokens(settings_of(model.generation_config))
        generate = program.generate_program(
            source, tokenizer, ends, progress, generation_config=model.generation_config, **sizes
        )
        prefill, decode, parts = trace(cached, batch, progress)
    progress(f"packing the weights as {weights}, and lowering to Triton kernels")
    programs = lower_programs([prefill, decode], weights, parts)
    plan = make_plan(dict(zip(("prefill", "decode"), programs, strict=True)), ["ids", "positions"])
    write_folder(plan, folder, _NAME, machine, [RUN, generate], progress)


def _load(kind: Any, source: str, **options: Any) -> Any:
    """Code that comes with a model is never run."""
    try:
        return kind.from_pretrained(source, trust_remote_code=False, **options)
    except Exception as error:  # each reader of a file has errors of its own
        raise InputError(f"cannot load {source}: {error}") from None


def _load_model(source: str, config: Any) -> Any:
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or config.is_encoder_decoder:
        raise InputError(
            f"{source} is a {config.model_type}, not a causal language model; "
            "export it with triton_riscv.export_model"
        )
    model, report = _load(
        transformers.AutoModelForCausalLM, source, dtype=torch.float32, output_loading_info=True
    )
    if report["missing_keys"]:  # they would be random
        missing = min(report["missing_keys"])
        raise InputError(f"{source} is not a whole causal language model: it lacks {missing}")
    return model.eval().requires_grad_(False)


def _load_tokenizer(source: str) -> Any:
    if Path(source).is_dir() and not any(Path(source, file).exists() for file in _TOKENIZER_FILES):
        return None
    return _load(transformers.AutoTokenizer, source)


def _context(source: str, config: Any, wanted: int | None) -> int:
    most: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)
    if wanted and most and wanted > most:
        raise InputError(f"--context is {wanted}, but {source} has only {most} positions")
    return wanted or min(most or DEFAULT_CONTEXT, DEFAULT_CONTEXT)

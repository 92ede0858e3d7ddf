"""Loads a causal language model, and exports it with a function for prompts and one for a token."""

import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch
from triton.errors import TritonError

from ....errors import CompileError, InputError, TritonRiscvError
from ....torch.exporting import lower_programs
from ....torch.mapped import Spill
from ....torch.small_sizes import with_variants
from ....torch.store import Store
from ..folder import RUN, Machine, Progress, check_destination, write_folder
from ..plan import make_plan
from . import program, self_check
from .cached import Cached
from .checkpoint import load_model
from .generation_config import end_tokens, sampling_flags, settings_of
from .limits import ContextLimitError
from .source import load_tokenizer
from .tracing import Traced, trace

DEFAULT_CONTEXT = 2048
_SHORTEST_CONTEXT = 4
_BATCH = 128
"""The most tokens of a prompt in one call: enough to repay reading the weights."""
_NAME = "model"


def export_language_model(
    source: str,
    config: Any,
    folder: Path,
    machine: Machine,
    progress: Progress,
    *,
    weights: str,
    context: int | None,
) -> None:
    """`config` is what `load_config` gives for `source`."""
    check_destination(folder, _NAME, [RUN.name, program.NAME])
    tokenizer = load_tokenizer(source)
    # The folder for temporary files is often held in memory, and the export's own has room.
    nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    with closing(Spill(nearest)) as spill, _naming_failures(config.model_type), torch.no_grad():
        cached, vocabulary, traced = _traced_model(source, config, context, spill, progress)
        progress("making the tokeniser's tables")
        generate = _generate_program(source, tokenizer, cached, vocabulary, traced.batch, progress)
        progress(f"lowering to Triton kernels, and packing the weights as {weights}")
        store = Store(spill, lambda size: progress(f"packing the weights: {size / 1e6:.0f} MB"))
        prefill, decode = lower_programs(
            [traced.prefill, traced.decode], weights, traced.parts, store
        )
    programs = {"prefill": with_variants(prefill, [decode]), "decode": decode}
    plan = make_plan(programs, traced.input_names)
    write_folder(plan, folder, _NAME, machine, [RUN, generate], progress)


def _traced_model(
    source: str, config: Any, wanted: int | None, spill: Spill, progress: Progress
) -> tuple[Cached, int, Traced]:
    """Also returns the number of logits. A context that was not asked for may become shorter."""
    context = _context(source, config, wanted)
    while True:
        progress("loading the weights")
        cached = Cached(load_model(source, config, spill), context)
        try:
            vocabulary = self_check.check(cached, progress)
            return cached, vocabulary, trace(cached, min(_BATCH, context), progress)
        except ContextLimitError as error:
            if wanted or error.limit < _SHORTEST_CONTEXT:
                raise InputError(f"cannot export {type(cached.model).__name__}: {error}") from None
            progress(f"note: the context is {error.limit} tokens; {error}")
            context = error.limit


def _context(source: str, config: Any, wanted: int | None) -> int:
    most: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)
    if not most or most < 0:
        return wanted or DEFAULT_CONTEXT
    if wanted and wanted > most:
        raise InputError(f"--context is {wanted}, but {source} has only {most} positions")
    return wanted or min(most, DEFAULT_CONTEXT)


def _generate_program(
    source: str, tokenizer: Any, cached: Cached, vocabulary: int, batch: int, progress: Progress
) -> Any:
    settings = settings_of(cached.model.generation_config)
    if flags := sampling_flags(settings):
        progress(f"note: {program.NAME} is greedy, and the model's authors sample with {flags}")
    return program.generate_program(
        source,
        tokenizer,
        end_tokens(settings),
        progress,
        vocabulary=vocabulary,
        context=cached.context,
        batch=batch,
        generation_config=cached.model.generation_config,
        refills_cache_after=cached.refills_cache_after(),
    )


@contextmanager
def _naming_failures(family: str) -> Iterator[None]:
    """A model's code may raise anything, when it meets our attention or is traced."""
    try:
        yield
    except CompileError as error:
        raise CompileError(f"cannot export {family}: {error}") from error
    except (TritonRiscvError, TritonError, OSError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).name.startswith("modeling_")]
        frame = (own or frames)[-1]
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot export {family}: its code does not run with our key-value cache, or cannot be "
            f"traced. {Path(frame.filename).name}:{frame.lineno} raises {type(error).__name__}: "
            f"{cause}"
        ) from error

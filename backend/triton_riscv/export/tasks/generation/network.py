"""Takes one model from its checkpoint to the functions of llm/network.h."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import GenerationConfig, PreTrainedTokenizerBase

from ....errors import InputError
from ....kernels.tiles import chosen_for, rows_apart
from ....kernels.weight_formats import WEIGHT_FORMATS
from ....model_ir.ir import EntryPoint, Function, Range
from ....torch.importer.lowering import Lowering
from ....torch.importer.weight_pool import WeightPool
from ....torch.mapped import Spill
from ....torch.tracing.small_sizes import with_variants
from ...folder import Progress, nearest_existing
from ...machine import Machine
from ..pretrained.checkpoint import load_model, named_tensors
from ..pretrained.model_code import naming_failures
from ..pretrained.options import Options
from ..pretrained.source import Source
from . import self_check
from .description import Network
from .encoder_decoder import CachedDecoder
from .kv_cache import CachedModel
from .limits import ContextLimitError
from .quantisation.calibration_text import Calibration, encode
from .quantisation.layers import origins
from .quantisation.pipeline import quantise
from .tracing import STEP, Traced, separable_layers, trace

DEFAULT_CONTEXT = 2048
_SHORTEST_CONTEXT = 4
_BATCH = 128
"""The most tokens of a prompt in one call: enough to repay reading the weights."""
_CACHE_DTYPES = {"f32": torch.float32, "int16": torch.int16, "int8": torch.int8}


class Lowered(NamedTuple):
    entry_points: list[EntryPoint]
    network: Network
    vocabulary: int
    parameters: int
    generation_config: GenerationConfig


def spill_beside(folder: Path) -> closing[Spill]:
    """The folder for temporary files is often held in memory, and the export's own has room."""
    return closing(Spill(nearest_existing(folder)))


def lower_model(
    source: Source,
    tokenizer: PreTrainedTokenizerBase | None,
    options: Options,
    machine: Machine,
    spill: Spill,
    progress: Progress,
) -> Lowered:
    weight_format = WEIGHT_FORMATS[options.weights or source.default_weights]
    keeps_blocks = bool(source.gguf and source.gguf.keeps_blocks(weight_format.bits))
    if keeps_blocks and options.calibration_text is not None:
        raise InputError(f"{source.name} has four bits already, so it takes no --calibration-text")
    has_encoder = source.config.is_encoder_decoder
    if has_encoder and options.calibration_text is not None:
        raise InputError("--calibration-text is only for causal language models")
    kv_cache = options.kv_cache or ("f32" if weight_format.name == "f32" else "int16")
    calibration = None
    if options.calibrates:
        text = options.calibration_text
        calibration = Calibration(None if text is None else encode(text, tokenizer))
    context = _context(source, options.context)
    with naming_failures(source.config.model_type), torch.no_grad():
        while True:
            progress("loading the weights")
            kind = CachedDecoder if has_encoder else CachedModel
            cached = kind(load_model(source, spill), context)
            parameters = sum(each.numel() for each in cached.parameters())
            try:
                vocabulary = self_check.check(cached, progress)
                layers = separable_layers(cached)
                if not has_encoder:
                    quantise(
                        cached, layers, weight_format, spill, progress,
                        keeps_blocks=keeps_blocks,
                        calibration=calibration,
                    )  # fmt: skip
                cached.make_whole_cache(_CACHE_DTYPES[kv_cache])
                traced = trace(cached, layers, min(_BATCH, context), progress)
                break
            except ContextLimitError as error:
                context = _shorter_context(cached, error, options.context, progress)
        progress(f"lowering to Triton kernels, and packing the weights as {weight_format.name}")
        pool = WeightPool(
            named_tensors(cached.model),
            spill,
            lambda size: progress(f"packing the weights: {size / 1e6:.0f} MB"),
            origins(cached),
        )
        with chosen_for(machine.cpu.target):
            entry_points = _lower(Lowering(weight_format, pool, traced.layers), traced)
    network = Network(
        context=context,
        batch=traced.batch,
        step=min(STEP, traced.batch),
        hidden=cached.output_layer.depth if traced.refine else 0,
        refills_cache_after=cached.refills_cache_after(),
        switch_lengths=tuple(sorted(cached.longest_short_texts())),
        encoder=len(entry_points) - 1 if has_encoder else 0,
    )
    return Lowered(entry_points, network, vocabulary, parameters, cached.model.generation_config)


def _lower(lowering: Lowering, traced: Traced) -> list[EntryPoint]:
    def lower_all() -> list[EntryPoint]:
        encode = traced.encode and lowering.function(traced.encode)  # first, as it writes state
        prefill, names = lowering.function(traced.prefill), traced.input_names
        with rows_apart():
            decode, step = lowering.function(traced.decode), lowering.function(traced.step)
        entry_points = [
            EntryPoint("prefill", names, with_variants(prefill, [decode])),
            EntryPoint("decode", names, decode),
            EntryPoint("step", names, _from_one_token(step)),
        ]
        if traced.refine:
            refine = _from_one_token(lowering.function(traced.refine))
            entry_points.append(EntryPoint("refine", ("hidden", "tokens"), refine))
        if encode:
            entry_points.append(EntryPoint("encode", ("source",), _from_one_token(encode)))
        return entry_points

    return lowering.together(lower_all)


def _from_one_token(function: Function) -> Function:
    """torch traces for two or more. But our code takes the number of tokens as it comes, so it
    is right for one too; and only the same code is sure to give the same bits.
    """
    ranges = {symbol: Range(1, most) for symbol, (_, most) in function.ranges.items()}
    return replace(function, ranges=ranges)


def _context(source: Source, wanted: int | None) -> int:
    if not (most := source.positions):
        return wanted or DEFAULT_CONTEXT
    if wanted and wanted > most:
        raise InputError(f"--context is {wanted}, but {source.name} has only {most} positions")
    return wanted or min(most, DEFAULT_CONTEXT)


def _shorter_context(
    cached: CachedModel, error: ContextLimitError, wanted: int | None, progress: Progress
) -> int:
    """Only a context that was not asked for may become shorter."""
    if wanted or error.limit < _SHORTEST_CONTEXT:
        raise InputError(f"cannot export {type(cached.model).__name__}: {error}") from None
    progress(f"note: the context is {error.limit} tokens; {error}")
    return error.limit

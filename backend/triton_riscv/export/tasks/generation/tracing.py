"""Traces a cached model for a prompt and for a few tokens. Alike layers are lowered once.

torch takes seconds to lower a layer, so a whole model would take minutes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import sympy
import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_flatten, tree_unflatten
from transformers.modeling_layers import GradientCheckpointingLayer

from ....torch.importer.repeated_layers import RepeatedLayer, kind_of, tensors_of
from ....torch.operators import CALL_LAYER
from ....torch.tracing.observer import Observer
from ...folder import Progress
from .encoder_decoder import CachedDecoder, Encode
from .kv_cache import CachedModel, Step, at_place, current_place
from .limits import ContextLimitError, longest_that_holds

STEP = 8
"""The most tokens in one pass of decoding: the text's last, and the guesses."""


class Traced(NamedTuple):
    """llm/network.h says what each function does."""

    prefill: ExportedProgram
    decode: ExportedProgram
    step: ExportedProgram
    refine: ExportedProgram | None
    encode: ExportedProgram | None
    layers: list[RepeatedLayer]
    input_names: tuple[str, ...]
    batch: int


class _Input(NamedTuple):
    shape: tuple[int | None, ...]
    """None is the number of tokens."""
    dtype: torch.dtype
    is_complex: bool = False
    """No buffer is complex, so the shape and the dtype are then those of its pairs of floats."""

    def restored(self, tensor: Tensor) -> Tensor:
        return torch.view_as_complex(tensor) if self.is_complex else tensor


class _Layer(torch.nn.Module):  # type: ignore[misc]
    """A layer with the arguments of one call. It takes their tensors, and then their place."""

    def __init__(self, layer: nn.Module, arguments: object) -> None:
        super().__init__()
        self.layer = layer
        leaves, self._structure = tree_flatten(arguments)
        self._leaves = [_describe(leaf) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        self.inputs = [leaf for leaf in self._leaves if isinstance(leaf, _Input)]
        self.inputs += map(_describe, current_place())

    def forward(self, *tensors: Tensor) -> Tensor:
        given = iter(tensors)
        leaves = [
            leaf.restored(next(given)) if isinstance(leaf, _Input) else leaf
            for leaf in self._leaves
        ]
        args, kwargs = tree_unflatten(leaves, self._structure)
        with at_place(*given):
            return self.layer(*args, **kwargs)


def trace(cached: CachedModel, layers: list[nn.Module], batch: int, progress: Progress) -> Traced:
    """`layers` are the model's `separable_layers`."""
    context, step = cached.context, min(STEP, batch)
    length = {"length": _Input((1,), torch.int64)} if cached.takes_length() else {}
    whole: list[ExportedProgram] = []
    calls: list[list[_Layer]] = []
    for what, module, tokens, most in (
        ("one token", cached, 1, batch),
        ("a few tokens", Step(cached), None, step),
        ("a prompt", cached, None, batch),
    ):
        progress(f"tracing {what}")
        inputs = dict.fromkeys(("ids", "positions"), _Input((tokens,), torch.int64)) | length
        with _calling_apart(layers, sum(map(len, calls))) as seen:
            whole.append(_export(module, cached.model, [*inputs.values()], most, context))
        calls.append(seen)
    for_step: list[RepeatedLayer] = []
    for_prompt: list[RepeatedLayer] = []
    kinds: dict[str, list[ExportedProgram]] = {}
    for index, (one, few, many) in enumerate(zip(*calls, strict=True)):
        progress(f"tracing layers: {index + 1} of {len(calls[0])}")
        exported = _export(one, one.layer, one.inputs, batch, context)
        if (kind := kind_of(exported)) not in kinds:
            both = (few, step), (many, batch)
            kinds[kind] = [_export(each, each.layer, each.inputs, n, context) for each, n in both]
        for repeated, first in zip((for_step, for_prompt), kinds[kind], strict=True):
            repeated.append(RepeatedLayer(first, tensors_of(exported)))
    decode, few_tokens, prefill = whole
    all_layers = for_step + for_step + for_prompt  # one token is a step too
    refine = _trace_refining(cached.output_layer)
    encode = _trace_encoding(cached, progress) if isinstance(cached, CachedDecoder) else None
    return Traced(prefill, decode, few_tokens, refine, encode, all_layers, tuple(inputs), batch)


def _trace_encoding(cached: CachedDecoder, progress: Progress) -> ExportedProgram:
    progress("tracing the encoder")
    source = cached.source
    given = _Input(source.shape, source.dtype)
    return _export(Encode(cached), cached.model, [given], cached.context, cached.context)


def _trace_refining(layer: nn.Module) -> ExportedProgram | None:
    if isinstance(layer, nn.Identity):
        return None
    examples = torch.zeros(layer.depth), torch.zeros(2, dtype=torch.int64)
    tokens = torch.export.Dim("tokens", max=layer.vocabulary)
    return torch.export.export(layer, examples, dynamic_shapes=(None, {0: tokens}))


def _describe(tensor: Tensor) -> _Input:
    real = _as_real(tensor)
    shape = tuple(n if isinstance(n, int) else None for n in real.shape)
    return _Input(shape, real.dtype, tensor.is_complex())


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _export(
    module: nn.Module, root: nn.Module, inputs: list[_Input], batch: int, context: int
) -> ExportedProgram:
    tokens, shapes = torch.export.Dim("tokens", max=batch), torch.export.ShapesCollection()
    examples = [torch.zeros([n or batch for n in each.shape], dtype=each.dtype) for each in inputs]
    for example, each in zip(examples, inputs, strict=True):
        shapes[example] = {axis: tokens for axis, size in enumerate(each.shape) if size is None}
    observer = Observer(root)
    try:
        with observer.watching():
            return torch.export.export(
                module,
                tuple(examples),
                dynamic_shapes=shapes,
                # torch cannot prove all that it assumes of strides. The program checks the rest.
                prefer_deferred_runtime_asserts_over_guards=True,
            )
    finally:  # a branch within the batch also fails the trace, and this is the clearer error
        for relation in dict.fromkeys(observer.relations):
            if not free_unbacked_symbols(relation):
                _check_branch(relation, batch, context)


def _check_branch(relation: sympy.Basic, batch: int, context: int) -> None:
    """The model's code has branched on the number of tokens, and the trace holds one side.

    That must be the side of every prompt, which transformers takes whole and we take in pieces.
    """

    def holds(tokens: int) -> bool:
        return bool(relation.xreplace(dict.fromkeys(relation.free_symbols, sympy.Integer(tokens))))

    near_numbers = {abs(int(n)) + step for n in relation.atoms(sympy.Integer) for step in (0, 1)}
    for tokens in sorted({*range(2, batch), *near_numbers, context}):
        if 2 <= tokens <= context and holds(tokens) != holds(2):
            limit = longest_that_holds(lambda length: holds(length) == holds(2), 2, tokens)
            raise ContextLimitError(limit, "its code takes another path for a longer prompt")


def separable_layers(cached: CachedModel) -> list[nn.Module]:
    """All, if each gives a tensor like its first argument and can share nothing else. Or none."""
    layers = [each for each in cached.modules() if isinstance(each, GradientCheckpointingLayer)]
    verdicts = []

    def is_plain(value: object) -> bool:
        if isinstance(value, tuple):
            return all(map(is_plain, value))
        return isinstance(value, torch.Tensor | int | float | str | None)

    def judge(
        _: nn.Module, args: tuple[object, ...], kwargs: dict[str, object], result: object
    ) -> None:
        has_tensors = args and torch.is_tensor(args[0]) and torch.is_tensor(result)
        is_alike = has_tensors and _describe(args[0]) == _describe(result)
        verdicts.append(is_alike and is_plain((*args, *kwargs.values())))

    hooks = [layer.register_forward_hook(judge, with_kwargs=True) for layer in layers]
    cached(torch.zeros(2, dtype=torch.int64), torch.arange(2), torch.tensor([2]))
    for hook in hooks:
        hook.remove()
    return layers if all(verdicts) else []


@contextmanager
def _calling_apart(layers: list[nn.Module], first_index: int) -> Iterator[list[_Layer]]:
    """Meanwhile a layer traces as one operation, and its call is noted."""
    calls: list[_Layer] = []

    def call(layer: nn.Module, *args: object, **kwargs: object) -> Tensor:
        calls.append(_Layer(layer, (args, kwargs)))
        tensors = [*filter(torch.is_tensor, tree_flatten((args, kwargs))[0]), *current_place()]
        index = first_index + len(calls) - 1
        return CALL_LAYER(index, [_as_real(each).contiguous() for each in tensors])

    for layer in layers:
        layer.forward = partial(call, layer)
    try:
        yield calls
    finally:
        for layer in layers:
            del layer.forward

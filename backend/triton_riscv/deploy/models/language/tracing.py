"""Traces a cached model for a prompt and for one token. Layers that are alike are lowered once.

torch takes seconds to lower a layer, so a whole model would take minutes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten
from transformers.modeling_layers import GradientCheckpointingLayer

from ....torch.parts import Part, kind_of, tensors_of
from ..folder import Progress
from .cached import Cached, at_positions, current_positions


class Traced(NamedTuple):
    prefill: Any
    decode: Any
    parts: list[Part]


class _Input(NamedTuple):
    shape: tuple[int | None, ...]
    """None is the number of tokens."""
    dtype: Any


class _Layer(torch.nn.Module):  # type: ignore[misc]
    """A layer with the arguments of one call. It takes their tensors, and then the positions."""

    def __init__(self, layer: Any, arguments: Any) -> None:
        super().__init__()
        self.layer = layer
        leaves, self._structure = tree_flatten(arguments)
        self._leaves = [_describe(leaf) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        self.inputs = [leaf for leaf in self._leaves if isinstance(leaf, _Input)]
        self.inputs.append(_describe(current_positions()))

    def forward(self, *tensors: Any) -> Any:
        given = iter(tensors)
        leaves = [next(given) if isinstance(leaf, _Input) else leaf for leaf in self._leaves]
        args, kwargs = tree_unflatten(leaves, self._structure)
        with at_positions(next(given)):
            return self.layer(*args, **kwargs)


def trace(cached: Cached, batch: int, progress: Progress) -> Traced:
    layers = _separable_layers(cached)
    programs = []
    calls: list[_Layer] = []
    for tokens in 1, None:
        progress("tracing one token" if tokens else "tracing a prompt")
        with _calling_parts(layers, len(calls)) as seen:
            programs.append(_export(cached, [_Input((tokens,), torch.int64)] * 2, batch))
        calls += seen
    for_token: list[Part] = []
    for_prompt: list[Part] = []
    kinds: dict[str, tuple[Any, Any]] = {}
    for index, (one, many) in enumerate(zip(calls, calls[len(calls) // 2 :], strict=False)):
        progress(f"tracing layers: {index + 1} of {len(calls) // 2}")
        exported = _export(one, one.inputs, batch)
        if (kind := kind_of(exported)) not in kinds:
            kinds[kind] = exported, _export(many, many.inputs, batch)
        for parts, first in zip((for_token, for_prompt), kinds[kind], strict=True):
            parts.append(Part(first, tensors_of(exported)))
    return Traced(programs[1], programs[0], for_token + for_prompt)


def _describe(tensor: Any) -> _Input:
    return _Input(tuple(n if isinstance(n, int) else None for n in tensor.shape), tensor.dtype)


def _export(module: Any, inputs: list[_Input], batch: int) -> Any:
    tokens, shapes = torch.export.Dim("tokens", max=batch), torch.export.ShapesCollection()
    examples = [torch.zeros([n or batch for n in shape], dtype=dtype) for shape, dtype in inputs]
    for example, (shape, _) in zip(examples, inputs, strict=True):
        shapes[example] = {axis: tokens for axis, size in enumerate(shape) if size is None}
    return torch.export.export(module, tuple(examples), dynamic_shapes=shapes)


def _separable_layers(cached: Cached) -> list[Any]:
    """All, if each gives a tensor like its first argument and can share nothing else. Or none."""
    layers = [each for each in cached.modules() if isinstance(each, GradientCheckpointingLayer)]
    verdicts = []

    def is_plain(value: Any) -> bool:
        if isinstance(value, tuple):
            return all(map(is_plain, value))
        return isinstance(value, torch.Tensor | int | float | str | None)

    def judge(_: Any, args: Any, kwargs: Any, result: Any) -> None:
        has_tensors = args and torch.is_tensor(args[0]) and torch.is_tensor(result)
        is_alike = has_tensors and _describe(args[0]) == _describe(result)
        verdicts.append(is_alike and is_plain((*args, *kwargs.values())))

    hooks = [layer.register_forward_hook(judge, with_kwargs=True) for layer in layers]
    cached(torch.zeros(2, dtype=torch.int64), torch.arange(2))
    cached.forget()
    for hook in hooks:
        hook.remove()
    return layers if all(verdicts) else []


@contextmanager
def _calling_parts(layers: list[Any], first_index: int) -> Iterator[list[_Layer]]:
    """Meanwhile a layer traces as one operation, and its call is noted."""
    calls: list[_Layer] = []

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        calls.append(_Layer(layer, (args, kwargs)))
        tensors = [*filter(torch.is_tensor, tree_flatten((args, kwargs))[0]), current_positions()]
        index = first_index + len(calls) - 1
        return torch.ops.triton_riscv.part(index, [tensor.contiguous() for tensor in tensors])

    for layer in layers:
        layer.forward = partial(call, layer)
    try:
        yield calls
    finally:
        for layer in layers:
            del layer.forward

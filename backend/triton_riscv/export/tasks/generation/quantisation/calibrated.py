"""Rounds a model's linear layers to four bits, by what they do on a text.

It takes one layer of the model at a time, so that only that layer's Hessians are in memory.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .....kernels.tiles import GROUP, PANEL
from .....torch.mapped import Spill, release_pages
from ....folder import Progress
from .gptq import round_with_feedback
from .layers import QuantisedLinear, in_bytes, in_groups, is_linear, matrix_of, replace_linear
from .sensitivity import Sensitivity, measure

_SHARE_IN_BYTES = 0.02
"""Of the weights, those that may keep 8 bits."""
_WORTH_BYTES = 2
"""Such a matrix must lose this many times the mean for each weight."""


class _Call(NamedTuple):
    """Of a layer, for one batch."""

    hidden: Tensor | None
    """None stands for the result of the layer before."""
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class _Result(NamedTuple):
    module: QuantisedLinear
    size: int
    loss: float
    """In proportion to the KL divergence that it causes."""


def roundable(layer: nn.Module) -> list[nn.Module]:
    """A matrix that is narrower than a panel, as a router's is, would save few bytes."""
    shapes = {each: matrix_of(each).shape for each in layer.modules() if is_linear(each)}
    return [each for each, (rows, wide) in shapes.items() if rows % GROUP == 0 and wide >= PANEL]


def round_layers(
    model: PreTrainedModel,
    layers: Sequence[nn.Module],
    batches: Sequence[Tensor],
    spill: Spill,
    progress: Progress,
) -> Tensor:
    """Replaces the linear layers within `layers`, which follow one another.

    Returns the sum of the outer products of the output layer's inputs.
    """
    linears = [linear for layer in layers for linear in roundable(layer)]
    head = model.get_output_embeddings()
    outer_products = torch.zeros(2 * [len(matrix_of(head))], dtype=torch.float64)

    def add(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].detach().flatten(0, -2).double()
        outer_products.addmm_(rows.T, rows)

    with head.register_forward_pre_hook(add):
        sensitivities = measure(model, layers, linears, batches, progress)
    calls = [_calls(model, layers, ids) for ids in batches]
    states: list[Tensor | None] = [None] * len(batches)
    results: dict[nn.Module, _Result] = {}
    for index, layer in enumerate(layers):
        progress(f"rounding to four bits: layer {index + 1} of {len(layers)}")
        watched = {each: sensitivities[each] for each in roundable(layer) if each in sensitivities}
        hessians = _hessians(layer, watched, [each[index] for each in calls], states)
        for linear, hessian in hessians.items():
            if hessian.isfinite().all():
                results[linear] = _round(linear, hessian, watched[linear], spill)
            release_pages()
    in_8_bits = set(_most_sensitive(results))
    for linear, result in results.items():
        new = in_bytes(matrix_of(linear), spill) if linear in in_8_bits else result.module
        replace_linear(model, linear, new)
    return outer_products


def _calls(model: PreTrainedModel, layers: Sequence[nn.Module], ids: Tensor) -> list[_Call]:
    """Runs the model without its layers, to learn their arguments."""
    calls: list[_Call] = []
    last: list[Tensor] = []

    def note(hidden: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        calls.append(_Call(None if last and hidden is last[0] else hidden, args, kwargs))
        last[:] = [hidden.clone()]
        return last[0]

    for layer in layers:
        layer.forward = note
    try:
        model(input_ids=ids, use_cache=False, logits_to_keep=1)
    finally:
        for layer in layers:
            del layer.forward
    return calls


def _hessians(
    layer: nn.Module,
    sensitivities: dict[nn.Module, Sensitivity],
    calls: Sequence[_Call],
    states: list[Tensor | None],
) -> dict[nn.Module, Tensor]:
    """Takes `states` through the layer. A token counts by how sensitive the model is to it."""
    hessians: dict[nn.Module, Tensor] = {}

    def add(batch: int, linear: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        own, rows = sensitivities[linear], inputs[0].flatten(0, -2)
        weights = own.by_token.get(batch)
        if weights is None or len(weights) != len(rows):
            return
        total = own.by_output.sum().clamp(min=torch.finfo(torch.float32).tiny)
        if linear not in hessians:
            hessians[linear] = rows.new_zeros(rows.shape[1], rows.shape[1])
        hessians[linear].addmm_(rows.T, rows * (weights / total)[:, None])

    for batch, call in enumerate(calls):
        with ExitStack() as stack:
            for linear in sensitivities:
                stack.enter_context(linear.register_forward_pre_hook(partial(add, batch)))
            hidden = states[batch] if call.hidden is None else call.hidden
            states[batch] = layer(hidden, *call.args, **call.kwargs)
    return hessians


def _round(linear: nn.Module, hessian: Tensor, sensitivity: Sensitivity, spill: Spill) -> _Result:
    matrix = matrix_of(linear)
    rounded, errors = round_with_feedback(matrix, hessian)
    loss = float(errors @ sensitivity.by_output.double())
    module = in_groups("int4", rounded.values, rounded.scales, rounded.column_scales, 4, spill)
    return _Result(module, matrix.numel(), loss)


def _most_sensitive(results: dict[nn.Module, _Result]) -> Iterator[nn.Module]:
    size = sum(each.size for each in results.values())
    loss = sum(each.loss for each in results.values())
    room = _SHARE_IN_BYTES * size
    for linear, result in sorted(results.items(), key=lambda pair: -pair[1].loss / pair[1].size):
        if result.size <= room and result.loss / result.size > _WORTH_BYTES * loss / size:
            room -= result.size
            yield linear

"""Measures how much an error in a linear layer's output changes the model's distribution.

To second order, the KL divergence is half the expected square of the error's product with the
gradient of a sampled token's log-probability. That square is taken apart into a factor for each
token of the text, and one for each output.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from .....torch.mapped import release_pages
from ....folder import Progress
from .calibration_text import sample


@dataclass
class Sensitivity:
    by_output: Tensor
    """Sums over all tokens."""
    by_token: dict[int, Tensor] = field(default_factory=dict)
    """For each batch."""


def measure(
    model: PreTrainedModel,
    layers: Sequence[nn.Module],
    linears: Sequence[nn.Module],
    batches: Sequence[Tensor],
    progress: Progress,
) -> dict[nn.Module, Sensitivity]:
    """Leaves out a linear layer that no batch reaches."""
    found: dict[nn.Module, Sensitivity] = {}
    generator = torch.Generator().manual_seed(0)

    def add(linear: nn.Module, batch: int, gradient: Tensor) -> None:
        squares = gradient.flatten(0, -2).square()
        own = found.setdefault(linear, Sensitivity(torch.zeros(squares.shape[1])))
        own.by_output += squares.sum(0)
        own.by_token[batch] = squares.sum(1)

    def watch(batch: int, linear: nn.Module, _: object, output: Tensor) -> None:
        if output.requires_grad:
            output.register_hook(partial(add, linear, batch))

    for index, ids in enumerate(batches):
        progress(f"measuring what the model is sensitive to: {index + 1} of {len(batches)}")
        with ExitStack() as stack, torch.enable_grad(), _recomputing(layers):
            for linear in linears:
                stack.enter_context(linear.register_forward_hook(partial(watch, index)))
            embedding = model.get_input_embeddings()
            stack.enter_context(embedding.register_forward_hook(_needing_gradient))
            logits = model(input_ids=ids, use_cache=False).logits.flatten(0, 1)
            chosen = sample(logits.detach(), generator)[:, 0]
            nn.functional.cross_entropy(logits, chosen, reduction="sum").backward()
        release_pages()
    return found


def _needing_gradient(_module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    return output.requires_grad_().clone()  # a model may scale it in place


@contextmanager
def _recomputing(layers: Sequence[nn.Module]) -> Iterator[None]:
    """Or the backward pass would hold every widened weight at once."""
    for layer in layers:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward

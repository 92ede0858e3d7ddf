"""Chooses how a language model is quantised before tracing. Lowering packs whatever is left."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .....kernels.tiles import GROUP
from .....kernels.weight_formats import WeightFormat
from .....torch.mapped import Spill, release_pages
from ....folder import Progress
from ..kv_cache import CachedModel
from . import calibration_text
from .calibrated import round_layers, roundable
from .calibration_text import Calibration
from .kept_blocks import find_blocks
from .layers import in_groups, is_linear, matrix_of, replace_linear, replace_module
from .output_layer import CheapOutputLayer, Table, TiedEmbedding

_LEAST_WORDS_FOR_EACH_INPUT = 4  # with fewer, the change of basis costs what four bits save


def quantise(
    cached: CachedModel,
    layers: Sequence[nn.Module],
    weight_format: WeightFormat,
    spill: Spill,
    progress: Progress,
    *,
    keeps_blocks: bool,
    calibration: Calibration | None,
) -> None:
    """`layers` are the separable ones."""
    if weight_format.bits > 8:
        return
    with cached.original_model() as model:
        head = _plain_output_layer(model) if weight_format.bits == 4 or keeps_blocks else None
        covariance = None
        if keeps_blocks:
            progress("finding the blocks of Q4_0 and Q8_0")
            _keep_blocks(model, head, spill)
        elif calibration and weight_format.bits == 4 and any(map(roundable, layers)):
            batches = calibration_text.batches(model, calibration, cached.context, spill, progress)
            covariance = round_layers(model, layers, batches, spill, progress)
        elif calibration and weight_format.bits == 4:
            progress("note: the model's layers cannot be calibrated, so they are rounded plainly")
        if head:
            progress("bounding the output layer with four bits")
            weight = head.weight
            table = Table(weight, find_blocks(weight.T) if keeps_blocks else None, spill)
            cached.output_layer = CheapOutputLayer(table, covariance, spill)
            _tie_embedding(model, weight, table)
            replace_module(model, head, nn.Identity())


def _keep_blocks(model: PreTrainedModel, head: nn.Module | None, spill: Spill) -> None:
    for linear in [each for each in model.modules() if is_linear(each) and each is not head]:
        if blocks := find_blocks(matrix_of(linear)):
            ones = torch.ones(blocks.values.shape[1])
            new = in_groups(blocks.format, blocks.values, blocks.scales, ones, blocks.bits, spill)
            replace_linear(model, linear, new)
        release_pages()


def _plain_output_layer(model: PreTrainedModel) -> nn.Module | None:
    """None unless it is large and has no bias, and its results are the logits as they are."""
    head = model.get_output_embeddings()
    if not isinstance(head, nn.Linear) or not is_linear(head) or head.bias is not None:
        return None
    if (
        head.in_features % GROUP
        or head.out_features < _LEAST_WORDS_FOR_EACH_INPUT * head.in_features
    ):
        return None
    results: list[tuple[Tensor, Tensor]] = []
    with head.register_forward_hook(lambda _, __, out: results.append((out, out.clone()))):
        logits = model(input_ids=torch.zeros(1, 1, dtype=torch.int64), use_cache=False).logits
    is_plain = len(results) == 1 and logits is results[0][0] and torch.equal(logits, results[0][1])
    return head if is_plain else None


def _tie_embedding(model: PreTrainedModel, weight: Tensor, table: Table) -> None:
    """Reads it from the output layer's table, if it has those weights and at most scales them."""
    embedding = model.get_input_embeddings()
    if not isinstance(embedding, nn.Embedding) or embedding.weight.data_ptr() != weight.data_ptr():
        return
    factor = float(getattr(embedding, "embed_scale", 1))
    pieces = torch.arange(len(weight)).split(1024)
    if all(torch.equal(embedding(ids), weight[ids] * factor) for ids in pieces):
        replace_module(model, embedding, TiedEmbedding(table, factor))

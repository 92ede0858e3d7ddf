"""Checks that a model gives its own logits from our cache, wherever in the context a text ends.

A text as long as the context would take a large model minutes. So a few tokens stand at its end,
and both sides are told that the others have gone before, unseen.
"""

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedConfig

from ....errors import InputError
from ...folder import Progress
from .encoder_decoder import CachedDecoder
from .kv_cache import CachedModel, at_place
from .limits import ContextLimitError, longest_that_holds

_CHECKED_TOKENS = 6
_TOLERANCE = 0.002  # of the logits' standard deviation


def check(cached: CachedModel, progress: Progress) -> int:
    """Returns the number of logits."""
    model, context = cached.model, cached.context
    count = min(_CHECKED_TOKENS, context)
    ids = torch.arange(1, count + 1) * 37 % model.get_input_embeddings().num_embeddings
    progress(f"checking the model: a text of {count} tokens")
    if isinstance(cached, CachedDecoder):
        source = cached.example_source()
        states = cached.states_of(source)
        inputs = {"encoder_outputs": (states,), "decoder_input_ids": ids[None]}
    else:
        inputs = {"input_ids": ids[None]}
    expected = model(**inputs, use_cache=False).logits[0, -1]
    if not expected.isfinite().all():
        raise InputError(f"cannot export {type(model).__name__}: its own logits are not finite")
    cached.survey(ids[:-1], count)
    length = torch.tensor([count])
    if isinstance(cached, CachedDecoder):
        length = torch.tensor([len(cached.encode(source))])
        cached(ids[:-1], torch.arange(count - 1), length)
    found = cached(ids[-1:], torch.tensor([count - 1]), length)
    if not cached.windows or not _agree(found, expected):
        raise InputError(
            f"cannot export {type(model).__name__}: it does not give its own results from a "
            "KV cache. Its attention must be causal, go through transformers' "
            "AttentionInterface, and be its only state"
        )
    if not isinstance(cached, CachedDecoder):
        _check_long_texts(cached, ids, progress)
    return len(expected)


def _check_long_texts(cached: CachedModel, ids: Tensor, progress: Progress) -> None:
    count, context = len(ids), cached.context

    def holds(length: int) -> bool:
        progress(f"checking the model: a text of {length} tokens")
        return _agree(_our_logits(cached, ids, length), _own_logits(cached, ids, length))

    switches = {short + more for short in cached.longest_short_texts() for more in (0, 1)}
    for length in sorted(switches | {context}):
        if length > count and not holds(length):
            limit = longest_that_holds(holds, count, length)
            raise ContextLimitError(limit, "its results then depend on its own cache's length")


def _agree(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).abs().max() <= _TOLERANCE * expected.std())


def _our_logits(cached: CachedModel, ids: Tensor, length: int) -> Tensor:
    with at_place(torch.arange(len(ids)), torch.tensor([length])):
        return cached.logits(ids, torch.arange(length - len(ids), length))


def _own_logits(cached: CachedModel, ids: Tensor, length: int) -> Tensor:
    unseen = length - len(ids)
    with cached.original_model() as model:
        cache = _LateCache(model.config, unseen)
        inputs = {"input_ids": ids[None], "position_ids": torch.arange(unseen, length)[None]}
        return model(**inputs, cache=cache, use_cache=True).logits[0, -1]


class _LateCache(DynamicCache):  # type: ignore[misc]
    """Counts tokens that it does not hold. Masks cover only those that it does."""

    def __init__(self, config: PreTrainedConfig, unseen: int) -> None:
        super().__init__(config=config)
        self._unseen = unseen

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return int(self._unseen + self.get_query_offset(layer_idx))

    def get_query_offset(self, layer_idx: int = 0) -> int:
        return int(super().get_seq_length(layer_idx))

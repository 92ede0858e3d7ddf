"""The tokens that a model is calibrated on: the user's text, or text that the model writes."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer, PreTrainedModel, PreTrainedTokenizerBase

from .....errors import InputError
from .....torch.mapped import Spill
from ....folder import Progress

_TEXTS, _LENGTH = 64, 128
_OPENINGS, _OPENING_LENGTH = 128, 8
"""A text's first token has outliers in some layers, and the next few lean on it the most."""
_TOKENS_AT_ONCE = 256
_LEAST_TOKENS = 2048


class Calibration(NamedTuple):
    tokens: Tensor | None
    """The user's."""


def encode(text: str, tokenizer: PreTrainedTokenizerBase | None) -> Tensor:
    if tokenizer is None:
        raise InputError("--calibration-text needs a tokeniser, and the model came with none")
    ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    if len(ids) < _LEAST_TOKENS:
        raise InputError(
            f"the calibration text has {len(ids)} tokens, and needs at least {_LEAST_TOKENS}"
        )
    return torch.tensor(ids)


def batches(
    model: PreTrainedModel, calibration: Calibration, context: int, spill: Spill, progress: Progress
) -> list[Tensor]:
    """Each is [texts, tokens]. The user's text takes the place of as much of the model's."""
    length, generator = min(_LENGTH, context), torch.Generator().manual_seed(0)
    texts = [] if calibration.tokens is None else [_pieces(calibration.tokens, length)]
    if texts and texts[0].max() >= model.get_input_embeddings().num_embeddings:
        raise InputError("the calibration text has a token that the model lacks")
    if count := _TEXTS - sum(map(len, texts)):
        texts.append(_write(model, count, length, generator, spill, progress))
    opening_length = min(_OPENING_LENGTH, context)
    texts.append(_write(model, _OPENINGS, opening_length, generator, spill, lambda _: None))
    return [batch for each in texts for batch in each.split(_TOKENS_AT_ONCE // each.shape[1])]


def _pieces(tokens: Tensor, length: int) -> Tensor:
    """Spread evenly over a text that has too many."""
    count = min(_TEXTS, len(tokens) // length)
    starts = torch.arange(count) * (len(tokens) // count)
    return tokens[starts[:, None] + torch.arange(length)]


class _SpilledLayer(DynamicLayer):  # type: ignore[misc]
    """A layer's KV cache in a file, as that of all layers can be larger than the weights."""

    def __init__(self, length: int, spill: Spill) -> None:
        super().__init__()
        self._length, self._spill = length, spill
        self._rooms: list[Tensor] = []

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        held = self.get_seq_length()
        if not self._rooms:
            self.lazy_initialization(keys, values)
            for each in keys, values:
                texts, heads, _tokens, width = each.shape
                self._rooms.append(torch.zeros(self._length, texts, heads, width))
                self._spill.move(self._rooms[-1])
        for room, new in zip(self._rooms, (keys, values), strict=True):
            room[held] = new[:, :, 0]
        self.keys, self.values = (room[: held + 1].permute(1, 2, 0, 3) for room in self._rooms)
        return self.keys, self.values


def _write(
    model: PreTrainedModel,
    count: int,
    length: int,
    generator: torch.Generator,
    spill: Spill,
    progress: Progress,
) -> Tensor:
    """A third of the texts start as the model's own do, and the others with any word."""
    config = model.config.get_text_config()
    # A tokeniser numbers its common words first.
    tokens = (torch.rand(count, 1, generator=generator).square() * config.vocab_size).long()
    start = getattr(config, "bos_token_id", None)
    if start is not None and 0 <= start < config.vocab_size:
        tokens[::3] = start
    cache = Cache(layers=[_SpilledLayer(length, spill) for _ in range(config.num_hidden_layers)])
    for written in range(1, length):
        progress(f"writing text to calibrate on: {count * written} of {count * length} tokens")
        logits = model(input_ids=tokens[:, -1:], cache=cache, use_cache=True).logits[:, -1]
        tokens = torch.cat([tokens, sample(logits, generator)], 1)
    return tokens


def sample(logits: Tensor, generator: torch.Generator) -> Tensor:
    """One token for each row. torch's own sampler draws a number for each word, which is slow."""
    sums = logits.softmax(-1).cumsum_(-1)
    if not sums[:, -1].isfinite().all():
        raise InputError("cannot calibrate the model: its own logits are not finite")
    places = torch.rand(len(sums), 1, generator=generator) * sums[:, -1:]
    return torch.searchsorted(sums, places)

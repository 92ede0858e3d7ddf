"""An encoder-decoder's own PyTorch code, with a KV cache for its text and one for its source.

The decoder computes the source's keys and values in each call, and attends with them. A trace keeps
only what is used: `Encode` stores them and attends to nothing, and later calls do the reverse.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from ....errors import InputError
from ....kernels.tiles import PANEL
from ..pretrained.model_code import without_full_masks
from .kv_cache import CachedModel, at_place, current_place


class SourceType(NamedTuple):
    shape: tuple[int | None, ...]
    """None is the number of tokens."""
    dtype: torch.dtype
    most_states: int
    """That the encoder makes of it."""


class CachedDecoder(CachedModel):
    """The length that it takes is that of the encoder's result."""

    def __init__(self, model: PreTrainedModel, context: int) -> None:
        super().__init__(model, context)
        self.source = SourceType((None,), torch.int64, context)
        if model.main_input_name == "input_features":
            states = model.config.max_source_positions
            frames = states * frames_for_each_state(model)
            self.source = SourceType((frames, model.config.num_mel_bins), torch.float32, states)
        self._is_encoding = False
        self._width = model.get_encoder().config.hidden_size
        decoder = model.get_decoder()
        if isinstance(positions := getattr(decoder, "embed_positions", None), nn.Module):
            positions.register_forward_pre_hook(_at_our_positions, with_kwargs=True)
        self._biases = [
            _RelativeBias(module, context, module in set(decoder.modules()))
            for module in model.modules()
            if getattr(module, "has_relative_attention_bias", False)
        ]

    def example_source(self) -> Tensor:
        if self.source.dtype == torch.int64:
            words = self.model.get_input_embeddings().num_embeddings
            return torch.arange(2, min(self.context, 9) + 2) * 41 % words
        return torch.rand(self.source.shape, generator=torch.Generator().manual_seed(0))

    def states_of(self, source: Tensor) -> Tensor:
        batch = source[None] if source.dim() == 1 else source.T[None]
        with without_full_masks():
            return self.model.get_encoder()(batch).last_hidden_state

    def encode(self, source: Tensor) -> Tensor:
        self._use_attention(self._own_implementation)
        states = self.states_of(source)
        self._use_attention(self._implementation)
        first = torch.zeros(1, dtype=torch.int64)
        self._is_encoding = True
        with at_place(first):
            self._decode(first, states)
        self._is_encoding = False
        return states[0]

    def takes_length(self) -> bool:
        return True

    def outputs(self, ids: Tensor, positions: Tensor, *, kept: int = 0) -> Tensor:
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, inputs: inputs[0][:, -kept:]):
            return self._decode(ids, torch.zeros(1, 1, self._width))

    def _decode(self, ids: Tensor, states: Tensor) -> Tensor:
        inputs = {"encoder_outputs": BaseModelOutput(states), "decoder_input_ids": ids[None]}
        return self.model(**inputs, use_cache=False).logits[0]

    def _install(self, implementation: str) -> None:
        self._implementation = implementation
        self._use_attention(implementation)
        for bias in self._biases:
            bias.install(implementation != self._own_implementation)

    def _use_attention(self, implementation: str) -> None:
        """T5's halves have copies of its configuration, which `set_attn_implementation` misses."""
        for module in self.model.modules():
            if isinstance(config := getattr(module, "config", None), PreTrainedConfig):
                config._attn_implementation = implementation

    def _attend(
        self,
        module: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attention_mask: Tensor,
        position_bias: Tensor = None,
        **options: object,
    ) -> tuple[Tensor, None]:
        is_cross = _is_cross_attention(module)
        if module not in self.windows:
            if position_bias is not None and position_bias.any() and (is_cross or not self._biases):
                raise InputError(f"cannot export {type(module).__name__}: it has position_bias")
            self.windows[module] = self._window(
                module, None if is_cross else attention_mask, options
            )
            self._add_cache(module, key, value, torch.float32)
        if self._is_encoding:
            if is_cross:
                self._remember(module, key, value, torch.arange(key.shape[2]))
            return query.new_zeros(1, 1, query.shape[1], value.shape[3]), None
        slots, source_length = current_place()
        if is_cross:
            last = (source_length - 1).expand(slots.shape)
            return self._recall(module, query, last, options.get("scaling")), None
        self._remember(module, key, value, slots)
        bias = position_bias[..., : module.cached_values.shape[2]] if self._biases else None
        return self._recall(module, query, slots, options.get("scaling"), bias), None

    def _slots_of(self, module: nn.Module) -> int:
        return self.source.most_states if _is_cross_attention(module) else self._slots


class Encode(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, cached: CachedDecoder) -> None:
        super().__init__()
        self.cached = cached

    def forward(self, source: Tensor) -> Tensor:
        return self.cached.encode(source)


def frames_for_each_state(whisper: PreTrainedModel) -> int:
    encoder = whisper.get_encoder()
    return int(encoder.conv1.stride[0] * encoder.conv2.stride[0])


def _is_cross_attention(module: nn.Module) -> bool:
    return not getattr(module, "is_causal", True)


def _at_our_positions(
    _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The decoder counts positions by its own cache, which it does not have."""
    if (place := current_place(None)) and (given := kwargs.get("position_ids")) is not None:
        kwargs = kwargs | {"position_ids": place[0].reshape(given.shape)}
    return args, kwargs


class _RelativeBias:
    """T5's, as a table by distance. Its own code floors logarithms, where a last bit counts."""

    def __init__(self, attention: nn.Module, context: int, is_in_decoder: bool) -> None:
        self._attention, self._is_in_decoder = attention, is_in_decoder
        self._reach = reach = -(-context // PANEL) * PANEL
        table = attention.compute_bias(1, 2 * reach - 1, past_seen_tokens=reach - 1)[0, :, 0]
        attention.register_buffer("bias_by_distance", table.contiguous())

    def install(self, is_ours: bool) -> None:
        if is_ours:
            self._attention.compute_bias = self._look_up
        else:
            vars(self._attention).pop("compute_bias", None)

    def _look_up(self, query_length: int, key_length: int, **_: object) -> Tensor:
        if self._is_in_decoder:
            queries, keys = current_place()[0], torch.arange(self._reach)
        else:
            queries, keys = torch.arange(query_length), torch.arange(key_length)
        return self._attention.bias_by_distance[:, keys - queries[:, None] + self._reach - 1][None]

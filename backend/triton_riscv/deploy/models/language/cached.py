"""A model's own PyTorch code, with a key-value cache in the place of its attention."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from transformers import AttentionInterface

from ....errors import InputError
from ....torch import operators  # noqa: F401 (it defines cached_attention)

_IMPLEMENTATION = "triton_riscv"
_CHECKED_TOKENS = 6
# What changes the result of attention, and ours lacks.
_UNSUPPORTED = ("softcap", "s_aux", "sinks", "alibi", "position_bias", "head_mask")
# With a stride of a power of two, all of a key would fall into one set of a CPU's cache.
_KEY_PADDING = 32

_positions: ContextVar[Any] = ContextVar("positions")
current_positions = _positions.get


@contextmanager
def at_positions(positions: Any) -> Iterator[None]:
    """Tells attention where the tokens are: not every model hands that down."""
    outer = _positions.set(positions)
    try:
        yield
    finally:
        _positions.reset(outer)


class Cached(torch.nn.Module):  # type: ignore[misc]
    """Takes tokens and their positions, and gives the logits that follow the last of them."""

    def __init__(self, model: Any, context: int, cache_dtype: Any) -> None:
        """Changes `model`. Refuses one that then computes something else."""
        super().__init__()
        self.model, self._context, self._cache_dtype = model, context, cache_dtype
        self._windows: set[int] = set()
        count = min(_CHECKED_TOKENS, context)
        ids = torch.arange(1, count + 1) * 37 % model.get_input_embeddings().num_embeddings
        expected = model(input_ids=ids[None], use_cache=False).logits[0, -1]
        self.vocabulary = len(expected)
        AttentionInterface.register(_IMPLEMENTATION, self._attend)
        model.set_attn_implementation(_IMPLEMENTATION)
        _tabulate_rotations(model, context)
        self._check(ids, expected)

    def forward(self, ids: Any, positions: Any) -> Any:
        with at_positions(positions):
            inputs = {"input_ids": ids[None], "position_ids": positions[None]}
            return self.model(**inputs, use_cache=False, logits_to_keep=1).logits[0, -1]

    def forget(self) -> None:
        for name, buffer in self.named_buffers():
            if name.endswith((".cached_keys", ".cached_values")):
                buffer.zero_()

    def _attend(
        self, module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any
    ) -> tuple[Any, None]:
        lacking = [name for name in _UNSUPPORTED if options.get(name) is not None]
        if lacking := lacking + ["a mask of its own"] * (mask is not None):
            raise InputError(f"cannot export {type(module).__name__}: it has {lacking[0]}")
        scale = options.get("scaling") or query.shape[-1] ** -0.5
        window, positions = options.get("sliding_window") or 0, current_positions()
        if not hasattr(module, "cached_keys"):
            self._add_cache(module, key, value)
            self._windows.add(window)
        keys, values = module.cached_keys, module.cached_values
        keys.index_copy_(3, positions, key.transpose(2, 3).to(keys.dtype))
        values.index_copy_(2, positions, value.to(values.dtype))
        attention = torch.ops.triton_riscv.cached_attention
        mixed = attention(query, keys.transpose(2, 3), values, positions, scale, window)
        return mixed.transpose(1, 2), None

    def _add_cache(self, module: Any, key: Any, value: Any) -> None:
        """Keys are stored transposed, so that scores are computed along the context."""
        length, dtype = self._context + _KEY_PADDING, self._cache_dtype
        keys = torch.zeros(1, key.shape[1], key.shape[3], length, dtype=dtype)
        values = torch.zeros(1, value.shape[1], length, value.shape[3], dtype=dtype)
        module.register_buffer("cached_keys", keys)
        module.register_buffer("cached_values", values)

    def _check(self, ids: Any, expected: Any) -> None:
        """A model may keep other state between tokens, or do attention by itself."""
        kind, positions = type(self.model).__name__, torch.arange(len(ids))
        self(ids[:-1], positions[:-1])
        error = (self(ids[-1:], positions[-1:]) - expected).abs().max()
        if not self._windows or not error <= 0.02 * expected.std():
            raise InputError(
                f"cannot export {kind}: it does not give its own results from a key-value cache. "
                "Its attention must be causal, go through transformers' AttentionInterface, and be "
                "its only state"
            )
        config = self.model.config.get_text_config()
        for name in ("sliding_window", "attention_chunk_size"):
            limit = getattr(config, name, None)
            is_used = {*(getattr(config, "layer_types", None) or [name])} != {"full_attention"}
            if limit and is_used and limit < self._context and limit not in self._windows:
                raise InputError(f"cannot export {kind} with a --context above its {name}, {limit}")
        self.forget()


class _Rotations(torch.nn.Module):  # type: ignore[misc]
    """A rotary embedding's results for each position, so that no layer computes cosines."""

    def __init__(self, rotary: Any, context: int) -> None:
        super().__init__()
        self._rotary, self._context = [rotary], context  # in a list, it is no submodule

    def forward(self, x: Any, position_ids: Any, *kind: str) -> tuple[Any, ...]:
        name = "_".join(["table", *kind])
        if not hasattr(self, name):
            results = self._rotary[0](x, torch.arange(self._context)[None], *kind)
            self.register_buffer(name, torch.stack(results, 2)[0])
        return tuple(getattr(self, name)[position_ids].unbind(2))


def _tabulate_rotations(model: Any, context: int) -> None:
    for parent in list(model.modules()):
        if isinstance(rotary := getattr(parent, "rotary_emb", None), torch.nn.Module):
            parent.rotary_emb = _Rotations(rotary, context)

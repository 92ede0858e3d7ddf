"""A model's own PyTorch code, with a key-value cache in the place of its attention."""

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

_running: ContextVar["Cached"] = ContextVar("running")


class Cached(torch.nn.Module):  # type: ignore[misc]
    """Takes tokens and their positions, and gives the logits that follow the last of them."""

    def __init__(self, model: Any, context: int, cache_dtype: Any) -> None:
        """Changes `model`. Refuses one that then computes something else."""
        super().__init__()
        self.model, self._context, self._cache_dtype = model, context, cache_dtype
        self._windows: list[int] = []
        self._layer, self._positions = 0, None
        count = min(_CHECKED_TOKENS, context)
        ids = torch.arange(1, count + 1) * 37 % model.get_input_embeddings().num_embeddings
        expected = model(input_ids=ids[None], use_cache=False).logits[0, -1]
        self.vocabulary = len(expected)
        AttentionInterface.register(_IMPLEMENTATION, _attend)
        model.set_attn_implementation(_IMPLEMENTATION)
        _tabulate_rotations(model, context)
        self._check(ids, expected)

    def forward(self, ids: Any, positions: Any) -> Any:
        self._layer, self._positions = 0, positions
        outer = _running.set(self)
        try:
            inputs = {"input_ids": ids[None], "position_ids": positions[None]}
            return self.model(**inputs, use_cache=False, logits_to_keep=1).logits[0, -1]
        finally:
            _running.reset(outer)
            self._layer, self._positions = 0, None

    def attend(self, query: Any, key: Any, value: Any, scale: float, window: int) -> Any:
        layer, positions = self._layer, self._positions
        self._layer += 1
        if layer == len(self._windows):
            self._add_layer(key, value, window)
        keys, values = getattr(self, f"keys{layer}"), getattr(self, f"values{layer}")
        keys.index_copy_(3, positions, key.transpose(2, 3).to(keys.dtype))
        values.index_copy_(2, positions, value.to(values.dtype))
        attention = torch.ops.triton_riscv.cached_attention
        return attention(query, keys.transpose(2, 3), values, positions, scale, window)

    def _add_layer(self, key: Any, value: Any, window: int) -> None:
        """Keys are stored transposed, so that scores are computed along the context."""
        layer, length, dtype = len(self._windows), self._context + _KEY_PADDING, self._cache_dtype
        keys = torch.zeros(1, key.shape[1], key.shape[3], length, dtype=dtype)
        values = torch.zeros(1, value.shape[1], length, value.shape[3], dtype=dtype)
        self.register_buffer(f"keys{layer}", keys)
        self.register_buffer(f"values{layer}", values)
        self._windows.append(window)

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
        for cache in self.buffers(recurse=False):
            cache.zero_()


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any
) -> tuple[Any, None]:
    lacking = [name for name in _UNSUPPORTED if options.get(name) is not None]
    if lacking := lacking + ["a mask of its own"] * (mask is not None):
        raise InputError(f"cannot export {type(module).__name__}: it has {lacking[0]}")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    window = options.get("sliding_window") or 0
    return _running.get().attend(query, key, value, scale, window).transpose(1, 2), None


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

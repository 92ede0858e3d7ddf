"""A model's own PyTorch code, with a KV cache in the place of its attention."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    GenerationMixin,
    PreTrainedModel,
)

from ....errors import InputError
from ....kernels.tiles import PANEL
from ....torch import operators  # noqa: F401 (it defines cached_attention)
from ....torch.mapped import untouched_zeros
from .masks import MaskSurvey, UnsupportedMaskError
from .rotary import RotaryTable

# transformers makes masks only for the second.
_IMPLEMENTATION, _SURVEYING = "triton_riscv", "triton_riscv_surveying"
# Any other option may change the result of attention, if only in a long text.
_KNOWN_OPTIONS = ("scaling", "sliding_window", "is_causal", "dropout", "position_ids", "use_cache")

_place: ContextVar[tuple[Tensor, ...]] = ContextVar("place")
current_place = _place.get
"""The tokens' slots in the cache, and then the text's length if the model needs that."""


@contextmanager
def at_place(*place: Tensor) -> Iterator[None]:
    """Tells attention where the tokens are: not every model hands that down."""
    outer = _place.set(place)
    try:
        yield
    finally:
        _place.reset(outer)


class CachedModel(torch.nn.Module):  # type: ignore[misc]
    """Takes tokens and their positions, and gives the logits that follow the last of them.

    The cache is float32, or integers with scales: a key or a value may be too large for float16.
    """

    def __init__(self, model: PreTrainedModel, context: int) -> None:
        """Changes `model`. `survey` must be the first call."""
        super().__init__()
        self.model, self.context = model, context
        self.windows: dict[nn.Module, int] = {}
        """For each module that attends, how many keys a token sees. 0 means all before it."""
        self.output_layer: nn.Module = nn.Identity()
        """It takes the place of the model's own, if that was taken out."""
        self._masks = MaskSurvey(context)
        self._slots = 0
        self._own_implementation = model.config._attn_implementation
        self._rotaries = [
            (parent, name, rotary, RotaryTable(rotary, context, lambda: current_place()[1]))
            for parent in model.modules()
            for name, rotary in parent.named_children()
            if name == "rotary_emb" or hasattr(rotary, "rope_type")
        ]
        AttentionInterface.register(_IMPLEMENTATION, self._attend)
        AttentionInterface.register(_SURVEYING, self._attend)
        AttentionMaskInterface.register(_SURVEYING, self._masks.make_mask)

    def forward(self, ids: Tensor, positions: Tensor, *length: Tensor) -> Tensor:
        """See `takes_length`."""
        with at_place(positions, *length):
            return self.logits(ids, positions)

    def logits(self, ids: Tensor, positions: Tensor) -> Tensor:
        return self.output_layer(self.outputs(ids, positions, kept=1)[-1])

    def outputs(self, ids: Tensor, positions: Tensor, *, kept: int = 0) -> Tensor:
        """What the model itself gives, for each token or for the last few."""
        inputs = {"input_ids": ids[None], "position_ids": positions[None]}
        return self.model(**inputs, use_cache=False, logits_to_keep=kept).logits[0]

    def survey(self, ids: Tensor, length: int) -> None:
        """Feeds the start of a text, and so finds each layer's cache, window and rotations."""
        self._slots = length
        self._install(_SURVEYING)
        self(ids, torch.arange(len(ids)), torch.tensor([length]))
        self._install(_IMPLEMENTATION)

    @contextmanager
    def original_model(self) -> Iterator[PreTrainedModel]:
        self._install(self._own_implementation)
        try:
            yield self.model
        finally:
            self._install(_IMPLEMENTATION)

    def make_whole_cache(self, dtype: torch.dtype) -> None:
        """Gives each layer an empty cache for the context. Until then it holds a few tokens."""
        self._slots = self.context
        for module in self.windows:
            self._add_cache(module, module.cached_keys.transpose(3, 4), module.cached_values, dtype)

    def takes_length(self) -> bool:
        """Whether a call needs the text's length."""
        return bool(self.longest_short_texts())

    def longest_short_texts(self) -> set[int]:
        """In a text that is longer than one of these, all positions are rotated differently."""
        tables = (table for *_, table in self._rotaries)
        return {length for table in tables for length in table.longest_short_texts.values()}

    def refills_cache_after(self) -> int:
        """Phi-3's family then starts again, with the rotations for long texts. Others go on."""
        prepare = type(self.model).prepare_inputs_for_generation
        if prepare is GenerationMixin.prepare_inputs_for_generation:
            return 0
        length = getattr(self.model.config, "original_max_position_embeddings", 0)
        return length if length and self.longest_short_texts() else 0

    def _install(self, implementation: str) -> None:
        self.model.set_attn_implementation(implementation)
        for parent, name, rotary, table in self._rotaries:
            setattr(parent, name, rotary if implementation == self._own_implementation else table)

    def _attend(
        self,
        module: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attention_mask: Tensor,
        **options: object,
    ) -> tuple[Tensor, None]:
        if module not in self.windows:
            self.windows[module] = self._window(module, attention_mask, options)
            self._add_cache(module, key, value, torch.float32)
        self._remember(module, key, value, current_place()[0])
        return self._recall(module, query, current_place()[0], options.get("scaling")), None

    def _remember(self, module: nn.Module, key: Tensor, value: Tensor, slots: Tensor) -> None:
        if not (dtype := module.cached_keys.dtype).is_floating_point:
            key = _to_integers(key, dtype, module.key_scales, slots)
            value = _to_integers(value, dtype, module.value_scales, slots)
        module.cached_keys[:, :, slots // PANEL, :, slots % PANEL] = key.permute(2, 0, 1, 3)
        module.cached_values.index_copy_(2, slots, value)

    def _recall(
        self, module: nn.Module, query: Tensor, last: Tensor, scale: object, bias: Tensor = None
    ) -> Tensor:
        """Each query sees the cache up to its slot in `last`."""
        keys, values = module.cached_keys.transpose(3, 4), module.cached_values
        is_scaled = not keys.dtype.is_floating_point
        scales = [module.key_scales, module.value_scales] if is_scaled else [None] * 2
        scale, window = scale or query.shape[-1] ** -0.5, self.windows[module]
        attention = torch.ops.triton_riscv.cached_attention
        return attention(query, keys, values, last, scale, window, *scales, bias).transpose(1, 2)

    def _slots_of(self, module: nn.Module) -> int:
        return self._slots

    def _window(self, module: nn.Module, mask: Tensor, options: dict[str, object]) -> int:
        """Refuses attention that ours cannot stand in for."""
        try:
            for name, value in options.items():
                if name not in _KNOWN_OPTIONS and value is not None and value is not False:
                    raise UnsupportedMaskError(name)
            return self._masks.window(mask)
        except UnsupportedMaskError as feature:
            raise InputError(f"cannot export {type(module).__name__}: it has {feature}") from None

    def _add_cache(self, module: nn.Module, key: Tensor, value: Tensor, dtype: torch.dtype) -> None:
        """Each block of keys is one run of memory, and transposed for scores along the context."""
        blocks, heads = -(-self._slots_of(module) // PANEL), key.shape[1]
        length = blocks * PANEL
        keys = untouched_zeros(1, heads, blocks, key.shape[-1], PANEL, dtype=dtype)
        values = untouched_zeros(1, heads, length, value.shape[3], dtype=dtype)
        module.register_buffer("cached_keys", keys)
        module.register_buffer("cached_values", values)
        if not dtype.is_floating_point:
            module.register_buffer("key_scales", untouched_zeros(1, heads, length))
            module.register_buffer("value_scales", untouched_zeros(1, heads, length))


def _to_integers(heads: Tensor, dtype: torch.dtype, scales: Tensor, slots: Tensor) -> Tensor:
    """Rounds each head of each token with a scale of its own, and stores those."""
    limit = torch.iinfo(dtype).max
    steps = (heads.abs().amax(3) / limit).clamp(min=torch.finfo(torch.float32).tiny)
    scales.index_copy_(2, slots, steps)
    return (heads / steps[..., None]).round().to(dtype)


class Step(torch.nn.Module):  # type: ignore[misc]
    """The logits after each token; or their upper bounds, and the output layer's inputs."""

    def __init__(self, cached: CachedModel) -> None:
        super().__init__()
        self.cached = cached

    def forward(self, ids: Tensor, positions: Tensor, *length: Tensor) -> tuple[Tensor, ...]:
        with at_place(positions, *length):
            outputs = self.cached.outputs(ids, positions)
        if isinstance(layer := self.cached.output_layer, nn.Identity):
            return (outputs,)
        return layer.upper_bounds(outputs), outputs

"""The single operators that torch's own attention and encoder layers use in inference."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .pooling import widened

aten = torch.ops.aten
_KEY_PADDING = 1  # the kind of mask that is [batch, keys]


def _multi_head_attention(
    query: Tensor, key: Tensor, value: Tensor, width: int, heads: int,
    qkv_weight: Tensor, qkv_bias: Tensor, out_weight: Tensor, out_bias: Tensor,
    mask: Tensor | None = None, need_weights: bool = True, average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    parts = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3), strict=True)
    q, k, v = (F.linear(*part).unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
    seen = None
    if mask is not None:
        seen = (mask[:, None, None] if mask_type == _KEY_PADDING else mask) == 0
    if need_weights:
        scores = widened(q) @ widened(k).mT * (width // heads) ** -0.5
        weights = (scores if seen is None else torch.where(seen, scores, -torch.inf)).softmax(-1)
        mixed = weights.to(v.dtype) @ v
        weights = (weights.mean(1) if average_weights else weights).to(v.dtype)
    else:
        mixed, weights = F.scaled_dot_product_attention(q, k, v, seen), query.new_empty(0)
    return F.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


def _encoder_layer(
    x: Tensor, width: int, heads: int, qkv_weight: Tensor, qkv_bias: Tensor, out_weight: Tensor,
    out_bias: Tensor, use_gelu: bool, norm_first: bool, epsilon: float, first_scale: Tensor,
    first_shift: Tensor, second_scale: Tensor, second_shift: Tensor, up_weight: Tensor,
    up_bias: Tensor, down_weight: Tensor, down_bias: Tensor, mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:  # fmt: skip
    def attend(x: Tensor) -> Tensor:
        mixed, _ = _multi_head_attention(
            x, x, x, width, heads, qkv_weight, qkv_bias, out_weight, out_bias,
            mask=mask, mask_type=mask_type, need_weights=False,
        )  # fmt: skip
        return mixed

    def feed_forward(x: Tensor) -> Tensor:
        hidden = (F.gelu if use_gelu else F.relu)(F.linear(x, up_weight, up_bias))
        return F.linear(hidden, down_weight, down_bias)

    first_norm, second_norm = (first_scale, first_shift), (second_scale, second_shift)
    for step, norm in (attend, first_norm), (feed_forward, second_norm):
        if norm_first:
            x = x + step(F.layer_norm(x, [width], *norm, epsilon))
        else:
            x = F.layer_norm(x + step(x), [width], *norm, epsilon)
    return x


ENCODER_LAYERS = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}

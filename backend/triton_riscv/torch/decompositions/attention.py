"""The gradient of attention."""

import torch
from torch import Tensor

aten = torch.ops.aten


def attention_scores(
    q: Tensor, k: Tensor, causal: bool, mask: Tensor | None, scale: float
) -> Tensor:
    wide = torch.promote_types(q.dtype, torch.float32)
    keys = k.repeat_interleave(q.shape[1] // k.shape[1], 1)
    scores = q.to(wide) @ keys.to(wide).transpose(-1, -2) * scale
    if causal:
        seen = torch.arange(k.shape[2]) <= torch.arange(q.shape[2]).unsqueeze(1)
        scores = torch.where(seen, scores, float("-inf"))
    return scores if mask is None else scores + mask


def _attention_backward(
    gradient: Tensor, q: Tensor, k: Tensor, v: Tensor, out: Tensor, logsumexp: Tensor,
    dropout: float, causal: bool, *, attn_mask: Tensor | None = None, scale: float | None = None,
) -> tuple[Tensor, ...]:  # fmt: skip
    """Makes the weights again, so the forward pass keeps nothing of the size tokens x tokens."""
    scale = int(q.shape[-1]) ** -0.5 if scale is None else scale
    weights = aten._safe_softmax(attention_scores(q, k, causal, attn_mask, scale), -1)
    sharing = q.shape[1] // k.shape[1]
    after, queries = gradient.to(weights.dtype), q.to(weights.dtype)
    keys, values = (each.repeat_interleave(sharing, 1).to(weights.dtype) for each in (k, v))
    of_weights = after @ values.transpose(-1, -2)
    of_scores = weights * (of_weights - (weights * of_weights).sum(-1, keepdim=True)) * scale
    if causal:  # a NaN in a query has filled its row, but must not reach the tokens after it
        weights, of_scores = weights.tril(), of_scores.tril()
    of_k, of_v = (
        (left.transpose(-1, -2) @ right).unflatten(1, (-1, sharing)).sum(2)
        for left, right in ((of_scores, queries), (weights, after))
    )
    return tuple(
        each.to(q.dtype).transpose(1, 2).contiguous().transpose(1, 2)
        for each in (of_scores @ keys, of_k, of_v)
    )


ATTENTION = {
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
}

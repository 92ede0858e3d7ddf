"""Operations that Inductor would leave to the host, in terms of those that become kernels."""

from typing import Any

import torch

from ..kernels.operands import Tensor
from .fast_paths import FAST_PATHS
from .ordering import ORDERINGS
from .pooling import POOLS
from .resizing import RESIZINGS
from .scattering import SCATTERS
from .selecting import SELECTIONS

aten = torch.ops.aten


def _scaled_sum(added: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    product = product if alpha == 1 else product * alpha
    return product if beta == 0 else product + (added if beta == 1 else added * beta)


def _addmm(added: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _scaled_sum(added, a @ b, beta, alpha)


def _addbmm(added: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _scaled_sum(added, a.transpose(0, 1).flatten(1) @ b.flatten(0, 1), beta, alpha)


def _integer_product(a: Tensor, b: Tensor) -> Any:
    if a.is_floating_point() or a.is_complex():
        return NotImplemented
    return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2, dtype=a.dtype)


def _int8_weights_product(a: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
    return ((a.float() @ weights.float().T) * scales).to(a.dtype)


def _trilinear(a: Tensor, b: Tensor, c: Tensor, *axes: Any) -> Tensor:
    """`F.bilinear` and its gradients. `axes` are those that each factor lacks, and those to sum."""
    factors = []
    for factor, lacking in zip((a, b, c), axes, strict=False):
        for axis in sorted(lacking):
            factor = factor.unsqueeze(axis)
        factors.append(factor)
    return (factors[0] * factors[1] * factors[2]).sum(axes[3])


def _histogram(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Any:
    """A mixture of experts counts each one's tokens so."""
    if min == max:
        return NotImplemented
    at = ((x - min) * bins / (max - min)).long().clamp(0, bins - 1)
    counted = ((x >= min) & (x <= max)).float()
    return counted.new_zeros(bins).index_add(0, at.flatten(), counted.flatten()).to(x.dtype)


def _distances(a: Tensor, b: Tensor, p: float, _: Any = None) -> Tensor:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, -1)


def _distances_backward(gradient: Tensor, a: Tensor, b: Tensor, p: float, out: Tensor) -> Tensor:
    apart, out = a.unsqueeze(-2) - b.unsqueeze(-3), out.unsqueeze(-1)
    if p == float("inf"):
        share = apart.abs() == out
    else:
        share = torch.where(apart == 0, 0, (apart.abs() / out) ** (p - 1)) * (p != 0)
    return (gradient.unsqueeze(-1) * apart.sign() * share).sum(-2)


def _weight_norm_backward(
    gradient: Tensor, direction: Tensor, length: Tensor, norms: Tensor, axis: int
) -> tuple[Tensor, Tensor]:
    others = [each for each in range(direction.dim()) if each != axis]
    unit = direction / norms
    along = (gradient * unit).sum(others, keepdim=True)
    of_direction = length / norms * (gradient - unit * along)
    return of_direction.to(direction.dtype), along.to(length.dtype)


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
    of_k, of_v = (
        (left.transpose(-1, -2) @ right).unflatten(1, (-1, sharing)).sum(2)
        for left, right in ((of_scores, queries), (weights, after))
    )
    return tuple(
        each.to(q.dtype).transpose(1, 2).contiguous().transpose(1, 2)
        for each in (of_scores @ keys, of_k, of_v)
    )


DECOMPOSITIONS = {
    **FAST_PATHS,
    **ORDERINGS,
    **POOLS,
    **RESIZINGS,
    **SCATTERS,
    **SELECTIONS,
    aten._cdist_forward.default: _distances,
    aten._cdist_backward.default: _distances_backward,
    aten.addmm.default: _addmm,
    aten.baddbmm.default: _addmm,
    aten.addbmm.default: _addbmm,
    aten.mm.default: _integer_product,
    aten.bmm.default: _integer_product,
    aten._int_mm.default: lambda a, b: _integer_product(a.int(), b.int()),
    aten._weight_int8pack_mm.default: _int8_weights_product,
    aten._trilinear.default: _trilinear,
    aten._efficientzerotensor.default: torch.zeros,
    aten.histc.default: _histogram,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
}

"""Operations that Inductor would leave to the host, in terms of those that become kernels."""

import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..kernels.operands import Tensor
from .fast_paths import FAST_PATHS
from .ordering import ORDERINGS
from .pooling import POOLS, widened
from .resizing import RESIZINGS
from .scattering import SCATTERS
from .selecting import SELECTIONS

aten = torch.ops.aten


def _addmm(added: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """The result is rounded once: a product of halves may overflow before it is scaled."""
    is_bias = beta == 1 and added.dim() == 1 and statically_known_true(added.size(0) == b.size(-1))
    if alpha == 1 and beta == 0:
        return a @ b
    if alpha == 1 and is_bias:  # the product's kernel adds it, before it rounds
        return a @ b + added
    if not (a.is_floating_point() or a.is_complex()):
        alpha, beta = int(alpha), int(beta)
    total = widened(a) @ widened(b)
    if alpha != 1:
        total = total * alpha
    if beta != 0:
        total = total + (widened(added) if beta == 1 else widened(added) * beta)
    return total.to(a.dtype)


def _addbmm(added: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return _addmm(added, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


def _integer_product(a: Tensor, b: Tensor) -> Any:
    if a.is_floating_point() or a.is_complex():
        return NotImplemented
    return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2, dtype=a.dtype)


def _int8_weights_product(a: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
    return ((a.float() @ weights.float().T) * scales).to(a.dtype)


def _sum_over(x: Tensor, axes: list[int]) -> Tensor:
    """Keeps the axes. Given none, torch's own would sum over all."""
    return x.sum(axes, keepdim=True) if axes else x


def _with_axes(x: Tensor, axes: list[int]) -> Tensor:
    for axis in sorted(axes):
        x = x.unsqueeze(axis)
    return x


def _trilinear(
    a: Tensor, b: Tensor, c: Tensor, a_lacks: list[int], b_lacks: list[int], c_lacks: list[int],
    summed: list[int], unrolled: int = 1,
) -> Tensor:  # fmt: skip
    """`F.bilinear` and its gradients. The sums are in torch's order, which an infinity shows."""
    early = [axis for axis in summed if axis in c_lacks and axis != unrolled]
    late = [axis for axis in summed if axis not in early]
    pairs = _with_axes(widened(a), a_lacks) * _with_axes(widened(b), b_lacks)
    triples = _sum_over(pairs, early) * _with_axes(widened(c), c_lacks)
    return _sum_over(triples, late).squeeze(summed).to(a.dtype)


def _histogram(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """A mixture of experts counts each one's tokens so."""
    if statically_known_true(x.numel() == 0):
        return x.new_zeros(bins)
    # The limits are rounded first, as in torch: that decides the bin of a value on an edge.
    low, high = (x.new_full((), limit) for limit in (min, max))
    if min == max:
        low, high = x.amin(), x.amax()
        margin = (low == high).to(x.dtype)
        low, high = low - margin, high + margin
    is_range = low.isfinite() & high.isfinite() & (low <= high)
    torch._assert_async(is_range, "the range of histc is finite, and does not fall")
    counted = (x >= low) & (x <= high)
    at = (widened(x) - low) * bins / (widened(high) - low)
    at = torch.where(counted, at, 0).long().clamp(0, bins - 1)
    return at.new_zeros(bins).index_add(0, at.flatten(), counted.flatten().long()).to(x.dtype)


def _differs(difference: Tensor) -> Tensor:
    """0 or 1, or NaN for NaN."""
    return difference.abs().ceil().clamp_max(1)


def _distances(a: Tensor, b: Tensor, p: float, _: Any = None) -> Tensor:
    apart = a.unsqueeze(-2) - b.unsqueeze(-3)
    if statically_known_true(apart.shape[-1] == 0):
        return apart.new_zeros(apart.shape[:-1])
    # As in torch, a NaN spoils a count of differences, and is never the largest one.
    if p == 0:
        return _differs(apart).sum(-1)
    if p == math.inf:
        return torch.where(apart.isnan(), 0, apart.abs()).amax(-1)
    return torch.linalg.vector_norm(apart, p, -1)


def _distances_backward(gradient: Tensor, a: Tensor, b: Tensor, p: float, out: Tensor) -> Tensor:
    apart, out = a.unsqueeze(-2) - b.unsqueeze(-3), out.unsqueeze(-1)
    if p == 0:
        return torch.zeros_like(apart).sum(-2)
    terms = gradient.unsqueeze(-1) * torch.where(apart.isnan(), apart, apart.sign())
    if p == math.inf:
        terms = terms * (1 - _differs(apart.abs() - out))
    elif p != 1:
        # A distance may be 0 though the points differ, where their powers underflow.
        is_flat = (out == 0) | (apart == 0) if p < 1 else out == 0
        terms = torch.where(is_flat, 0, terms * (apart.abs() / out) ** (p - 1))
    return terms.sum(-2)


def _sum_of_others(x: Tensor, axis: int) -> Tensor:
    return _sum_over(x, [each for each in range(x.dim()) if each != axis])


def _weight_norm(direction: Tensor, length: Tensor, axis: int = 0) -> tuple[Tensor, Tensor]:
    """Each element of a vector has its own norm, which torch's decomposition overlooks."""
    norms = _sum_of_others(widened(direction).square(), axis).sqrt()
    kept = torch.float32 if length.dtype == torch.bfloat16 else length.dtype
    return (direction * (length / norms)).to(direction.dtype), norms.to(kept)


def _weight_norm_backward(
    gradient: Tensor, direction: Tensor, length: Tensor, norms: Tensor, axis: int
) -> tuple[Tensor, Tensor]:
    unit = widened(direction) / norms
    along = _sum_of_others(gradient * unit, axis)
    of_direction = length / widened(norms) * (gradient - unit * along)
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
    aten._weight_norm_interface.default: _weight_norm,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
}

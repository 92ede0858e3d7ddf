"""Distances between vectors, and weight normalisation."""

import math

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .matmul import sum_over
from .pooling import widened

aten = torch.ops.aten


def _differs(difference: Tensor) -> Tensor:
    """0 or 1, or NaN for NaN."""
    return difference.abs().ceil().clamp_max(1)


def _lengths(apart: Tensor, p: float) -> Tensor:
    if statically_known_true(apart.shape[-1] == 0):
        return apart.new_zeros(apart.shape[:-1])
    # As in torch, a NaN spoils a count of differences, and is never the largest one.
    if p == 0:
        return _differs(apart).sum(-1)
    if p == math.inf:
        return torch.where(apart.isnan(), 0, apart.abs()).amax(-1)
    return torch.linalg.vector_norm(apart, p, -1)


def _lengths_backward(gradient: Tensor, apart: Tensor, p: float, lengths: Tensor) -> Tensor:
    out = lengths.unsqueeze(-1)
    if p == 0:
        return torch.zeros_like(apart)
    terms = gradient.unsqueeze(-1) * torch.where(apart.isnan(), apart, apart.sign())
    if p == math.inf:
        terms = terms * (1 - _differs(apart.abs() - out))
    elif p != 1:
        # A distance may be 0 though the points differ, where their powers underflow.
        is_flat = (out == 0) | (apart == 0) if p < 1 else out == 0
        terms = torch.where(is_flat, 0, terms * (apart.abs() / out) ** (p - 1))
    return terms


def _distances(a: Tensor, b: Tensor, p: float, _: int | None = None) -> Tensor:
    return _lengths(a.unsqueeze(-2) - b.unsqueeze(-3), p)


def _distances_backward(gradient: Tensor, a: Tensor, b: Tensor, p: float, out: Tensor) -> Tensor:
    return _lengths_backward(gradient, a.unsqueeze(-2) - b.unsqueeze(-3), p, out).sum(-2)


def _pair_distances(x: Tensor, p: float = 2) -> Tensor:
    first, second = torch.triu_indices(x.shape[0], x.shape[0], 1)
    apart = x[first] - x[second]
    if p == math.inf and not statically_known_true(x.shape[1] == 0):
        return apart.abs().amax(-1)  # here torch does take a NaN for the largest
    return _lengths(apart, p)


def _pair_distances_backward(gradient: Tensor, x: Tensor, p: float, out: Tensor) -> Tensor:
    first, second = torch.triu_indices(x.shape[0], x.shape[0], 1)
    terms = _lengths_backward(gradient, x[first] - x[second], p, out)
    return torch.zeros_like(x).index_add(0, first, terms).index_add(0, second, -terms)


def _sum_of_others(x: Tensor, axis: int) -> Tensor:
    return sum_over(x, [each for each in range(x.dim()) if each != axis])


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


NORMS = {
    aten._pdist_forward.default: _pair_distances,
    aten._pdist_backward.default: _pair_distances_backward,
    aten._cdist_forward.default: _distances,
    aten._cdist_backward.default: _distances_backward,
    aten._weight_norm_interface.default: _weight_norm,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
}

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


def _distances(a: Tensor, b: Tensor, p: float, _: int | None = None) -> Tensor:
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
    aten._cdist_forward.default: _distances,
    aten._cdist_backward.default: _distances_backward,
    aten._weight_norm_interface.default: _weight_norm,
    aten._weight_norm_interface_backward.default: _weight_norm_backward,
}

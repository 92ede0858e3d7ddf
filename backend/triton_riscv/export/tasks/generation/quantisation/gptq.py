"""Rounds a matrix to four bits, so that later rows make up for the errors of earlier ones.

This is GPTQ (Frantar and others, 2022), written with the Cholesky factor of the Hessian itself, as
in QuIP (Chee and others, 2023). A weight is `value * scale * column_scale`, with an int8 scale for
each 128 rows: about 4.06 bits in all. Without that feedback, each 32 rows have one.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .....kernels.tiles import GROUP, LONG_SPAN

_LOWEST, _HIGHEST, _LARGEST_SCALE = -8, 7, 127
_PLACES_OF_PEAK = (-7.1, -7.4, -7.7, -8.0, -8.3, -8.6, -8.9, -9.2, -9.6, -10.2, -11.0, 7.0, 7.4)
"""The values, before rounding, that a group's largest weight is tried at."""
_DAMPING = 0.05
"""Of the median input. The mean would be that of the first token's outliers alone."""
_NOISE = 1e-4  # of each input, for the rounding of the Hessian's own sums
_ROWS_AT_ONCE = 64


class Rounded(NamedTuple):
    values: Tensor
    """[depth, columns] int8."""
    scales: Tensor
    """[groups, columns] int8."""
    column_scales: Tensor
    group: int
    """The rows of each group but the last."""

    def matrix(self) -> Tensor:
        scales = self.scales.repeat_interleave(self.group, 0)[: len(self.values)]
        return self.values.double() * scales * self.column_scales


def _nearest(weights: Tensor, steps: Tensor) -> Tensor:
    return (weights / steps).round_().clamp_(_LOWEST, _HIGHEST)


def _fit_scales(matrix: Tensor, importance: Tensor, group: int) -> tuple[Tensor, Tensor]:
    """The scales and the column scales with the least squared error, each row's weighted."""
    peaks = matrix.abs().amax(0).clamp(min=torch.finfo(torch.float32).tiny * 2**12)
    groups, weights = (
        torch.nn.functional.pad(each, (0, 0, 0, -len(matrix) % group)).unflatten(0, (-1, group))
        for each in (matrix / peaks, importance[:, None])
    )
    weighted = weights * groups
    largest = groups.gather(1, groups.abs().argmax(1, keepdim=True))
    largest = largest.where(largest != 0, 1)
    steps = best_gain = torch.zeros_like(largest[:, 0])
    for place in _PLACES_OF_PEAK:
        values = _nearest(groups, largest / place)
        along = (weighted * values).sum(1)
        fitted = (along / (weights * values * values).sum(1)).nan_to_num(0)
        gain = fitted * along
        steps, best_gain = fitted.where(gain > best_gain, steps), best_gain.maximum(gain)
    unit = steps.abs().amax(0).clamp(min=2**-4) / _LARGEST_SCALE
    scales = (steps / unit).round()
    return scales.where(scales != 0, 1).to(torch.int8), unit * peaks


def round_to_nearest(matrix: Tensor) -> Rounded:
    scales, column_scales = _fit_scales(matrix, torch.ones(len(matrix)), GROUP)
    values = _nearest(matrix / column_scales, scales.repeat_interleave(GROUP, 0))
    return Rounded(values.to(torch.int8), scales, column_scales, GROUP)


def _feedback(hessian: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The order in which to round the rows; what each row's error adds to the later ones; and what
    the square of the error that is then left costs.
    """
    diagonal = hessian.diagonal().double()
    order = diagonal.argsort(descending=True, stable=True)
    backwards = order.flip(0)
    damped = hessian[backwards[:, None], backwards].double()
    used = diagonal[diagonal > 0]
    damped.diagonal().mul_(1 + _NOISE).add_(_DAMPING * used.median() if len(used) else 1)
    factor = torch.linalg.cholesky(damped)
    pivots = factor.diagonal().clone()
    return order, factor.div_(pivots).float().flip(0, 1), pivots.flip(0).square()


def round_with_feedback(matrix: Tensor, hessian: Tensor) -> tuple[Rounded, Tensor]:
    """`hessian` sums the inputs' outer products. Also gives each column's squared error."""
    order, feedback, costs = _feedback(hessian)
    importance = (costs / costs.median()).float()[order.argsort()]
    group = GROUP * LONG_SPAN
    scales, column_scales = _fit_scales(matrix, importance, group)
    weights = (matrix / column_scales)[order].contiguous()
    steps = scales.float()[order // group]
    targets, errors, values = weights.clone(), torch.empty_like(weights), torch.empty_like(weights)
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, len(weights))
        targets[first:end].addmm_(feedback[:first, first:end].T, errors[:first])
        for row in range(first, end):
            targets[row].addmv_(errors[first:row].T, feedback[first:row, row])
            values[row] = _nearest(targets[row], steps[row])
            torch.addcmul(weights[row], values[row], steps[row], value=-1, out=errors[row])
    left = targets.sub_(values * steps).square_()
    squared_errors = costs @ left.double() * column_scales.double().square()
    in_order = values.to(torch.int8)[order.argsort()]
    return Rounded(in_order, scales, column_scales, group), squared_errors

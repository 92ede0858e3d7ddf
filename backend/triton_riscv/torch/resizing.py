"""Resizing with antialiasing, as products; and the gradient of padding with an image's edge."""

import functools
from typing import Any

import torch

from ..kernels.operands import Tensor
from .pooling import widened

aten = torch.ops.aten


def _filter(extent: Any, count: Any, corners: bool, factor: float | None, reach: int) -> Tensor:
    """The weights of a smoothing resize, as [extent, count]: a triangle, or Keys's cubic."""
    before, after = (torch.full((), size, dtype=torch.float64) for size in (extent, count))
    if corners:
        step = torch.where(after > 1, (before - 1) / (after - 1), 0)
    else:
        step = torch.full_like(before, 1 / factor) if factor else before / after
    centres = step * (torch.arange(count) + 0.5).double()
    d = (torch.arange(extent).unsqueeze(1).double() + 0.5 - centres).abs() / step.clamp_min(1)
    cubic = torch.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
    weights = torch.where(d < reach, 1 - d if reach == 1 else cubic, 0)
    return weights / weights.sum(0)


def _antialiased(
    reach: int, x: Tensor, size: Any, corners: bool, down: Any = None, across: Any = None
) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    out = widened(x)
    for count, factor in (size[1], across), (size[0], down):
        out = (out @ _filter(out.shape[-1], count, corners, factor, reach).to(out.dtype)).mT
    return out.to(x.dtype).contiguous()


def _antialiased_backward(
    reach: int, gradient: Tensor, size: Any, shape: Any, corners: bool,
    down: Any = None, across: Any = None,
) -> Tensor:  # fmt: skip
    spread = widened(gradient)
    for extent, count, factor in (shape[3], size[1], across), (shape[2], size[0], down):
        spread = (spread @ _filter(extent, count, corners, factor, reach).to(spread.dtype).T).mT
    return spread.to(gradient.dtype).contiguous()


def _replication_backward(gradient: Tensor, x: Tensor, padding: Any) -> Tensor:
    sums = widened(gradient)
    for axis, before in enumerate(padding[::2], 1):
        places = (torch.arange(sums.shape[-axis]) - before).clamp(0, x.shape[-axis] - 1)
        zeros = sums.new_zeros(*sums.shape[:-axis], *x.shape[-axis:])
        sums = zeros.index_add(-axis, places, sums)
    return sums.to(x.dtype)


RESIZINGS = {
    aten.replication_pad1d_backward.default: _replication_backward,
    aten.replication_pad2d_backward.default: _replication_backward,
    aten.replication_pad3d_backward.default: _replication_backward,
    aten._upsample_bilinear2d_aa_backward.default: functools.partial(_antialiased_backward, 1),
    aten._upsample_bicubic2d_aa_backward.default: functools.partial(_antialiased_backward, 2),
    aten._upsample_bilinear2d_aa.default: functools.partial(_antialiased, 1),
    aten._upsample_bicubic2d_aa.default: functools.partial(_antialiased, 2),
}

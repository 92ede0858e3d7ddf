"""Resizing with antialiasing, one axis at a time; and the gradient of padding with an edge."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...kernels.operands import Extent
from .pooling import widened

aten = torch.ops.aten
_TRIANGLE, _CUBIC = 1, 2
"""The filters, by how many pixels they reach to each side before they are stretched."""


class _Axis(NamedTuple):
    extent: Extent
    new_extent: Extent
    """The pixels before and after."""
    corners: bool
    factor: float | None

    def ratio(self) -> tuple[Extent, Extent]:
        """So many pixels of the input are as long as so many of the result."""
        if self.corners:
            return (self.extent - 1) * torch.sym_min(self.new_extent - 1, 1), _positive(
                self.new_extent - 1
            )
        if self.factor:
            after, before = float(self.factor).as_integer_ratio()
            return before, after
        return self.extent, self.new_extent

    def step(self, dtype: torch.dtype) -> Tensor:
        """The ratio as one number, rounded as torch does."""
        if self.factor and not self.corners:
            return torch.full((), 1 / self.factor, dtype=dtype)
        before, after = (torch.full((), size, dtype=dtype) for size in self.ratio())
        return before / after


class _Filter(NamedTuple):
    """Each pixel of the result is a weighted sum of those from `begin` up to `end`."""

    begin: Tensor
    end: Tensor
    weights: Tensor
    """As [count, taps]."""


def _positive(size: Extent) -> Extent:
    return torch.sym_max(size, 1)


def _most_taps(reach: int, sources: Extent, targets: Extent) -> Extent:
    """A bound on a filter's width, where `sources` pixels become `targets`."""
    targets = _positive(targets)
    return (2 * reach * torch.sym_max(sources, targets) + targets - 1) // targets + 1


def _filter(reach: int, axis: _Axis, dtype: torch.dtype) -> _Filter:
    """The windows are torch's to the pixel, since a weight of 0 inside one still passes on NaN."""
    step = axis.step(dtype)
    stretch = step.clamp_min(1)
    # A product in 64 bits is rounded before the sums below, and so is not fused with them.
    centres = (step.double() * (torch.arange(axis.new_extent).double() + 0.5)).to(dtype)
    begin = ((centres - reach * stretch).double() + 0.5).long().clamp_min(0)
    end = ((centres + reach * stretch).double() + 0.5).long().clamp_max(axis.extent)
    places = begin[:, None] + torch.arange(_most_taps(reach, *axis.ratio()))
    d = (places - centres[:, None] + 0.5).abs() / stretch
    if reach == _TRIANGLE:
        weights = 1 - d
    else:
        weights = torch.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
    weights = torch.where((d < reach) & (places < end[:, None]), weights, 0)
    total = weights.sum(1, keepdim=True)
    return _Filter(begin, end, weights / torch.where(total == 0, 1, total))


def _weighted_sums(x: Tensor, dim: int, begin: Tensor, end: Tensor, weights: Tensor) -> Tensor:
    """Filters the last axis or the one before. No pixel outside a window is multiplied."""
    places = begin[:, None] + torch.arange(weights.shape[1])
    inside = places < end[:, None]
    places = places.clamp_max(x.shape[dim] - 1)
    if dim == -1:
        return torch.where(inside, x[..., places] * weights, 0).sum(-1)
    return torch.where(inside[..., None], x[..., places, :] * weights[..., None], 0).sum(-2)


def _resized(reach: int, x: Tensor, dim: int, axis: _Axis) -> Tensor:
    """An axis whose size stays is left as it is, whatever its factor."""
    stays = axis.extent == axis.new_extent
    if stays is True:
        return x
    resized = _weighted_sums(x, dim, *_filter(reach, axis, x.dtype))
    if stays is False:
        return resized
    # The sizes are symbolic, and asking here would add a guard.
    own = x.index_select(dim, torch.arange(axis.new_extent).clamp_max(axis.extent - 1))
    return torch.where(torch.full((), axis.extent - axis.new_extent) == 0, own, resized)


def _antialiased(
    reach: int,
    x: Tensor,
    size: Sequence[Extent],
    corners: bool,
    down: float | None = None,
    across: float | None = None,
) -> Tensor:
    if not x.is_floating_point():
        return NotImplemented
    out = widened(x)
    for dim, factor in (-1, across), (-2, down):
        out = _resized(reach, out, dim, _Axis(x.shape[dim], size[dim], corners, factor))
    return out.to(x.dtype).clone(memory_format=torch.contiguous_format)


def _transposed_filter(reach: int, axis: _Axis, dtype: torch.dtype) -> _Filter:
    """For each pixel of the input, those of the result whose windows have it."""
    forward = _filter(reach, axis, dtype)
    pixels = torch.arange(axis.extent)
    begin = torch.searchsorted(forward.end, pixels, right=True)
    end = torch.searchsorted(forward.begin, pixels, right=True)
    before, after = axis.ratio()
    windows = begin[:, None] + torch.arange(_most_taps(reach, after, before))
    windows = windows.clamp_max(axis.new_extent - 1)
    taps = (pixels[:, None] - forward.begin[windows]).clamp(0, forward.weights.shape[1] - 1)
    return _Filter(begin, end, forward.weights[windows, taps])


def _antialiased_backward(
    reach: int, gradient: Tensor, size: Sequence[Extent], shape: Sequence[Extent], corners: bool,
    down: float | None = None, across: float | None = None,
) -> Tensor:  # fmt: skip
    """Here torch filters an axis whose size stays too."""
    spread = widened(gradient)
    for dim, factor in (-1, across), (-2, down):
        axis = _Axis(shape[dim], size[dim], corners, factor)
        spread = _weighted_sums(spread, dim, *_transposed_filter(reach, axis, spread.dtype))
    return spread.to(gradient.dtype).contiguous()


def _replication_backward(gradient: Tensor, x: Tensor, padding: Sequence[Extent]) -> Tensor:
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
    aten._upsample_bilinear2d_aa_backward.default: functools.partial(
        _antialiased_backward, _TRIANGLE
    ),
    aten._upsample_bicubic2d_aa_backward.default: functools.partial(_antialiased_backward, _CUBIC),
    aten._upsample_bilinear2d_aa.default: functools.partial(_antialiased, _TRIANGLE),
    aten._upsample_bicubic2d_aa.default: functools.partial(_antialiased, _CUBIC),
}

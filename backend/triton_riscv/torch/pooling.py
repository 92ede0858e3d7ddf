"""The pools and resizings that Inductor would leave to the host, one axis at a time."""

import functools
from typing import Any

import torch

from ..kernels.operands import Tensor

aten = torch.ops.aten


def _windows(extent: Any, count: Any) -> tuple[Tensor, Tensor]:
    """Returns which elements each window has, as [count, extent], and the first of them."""
    at, window = torch.arange(extent), torch.arange(count).unsqueeze(1)
    begin, end = window * extent // count, ((window + 1) * extent + count - 1) // count
    return (at >= begin) & (at < end), begin.squeeze(1)


def _even_windows(x: Tensor, size: list[int]) -> list[int] | None:
    pairs = list(zip(x.shape[-len(size) :], size, strict=True))
    return None if any(extent % count for extent, count in pairs) else [e // c for e, c in pairs]


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _adaptive_average(x: Tensor, size: list[int]) -> Any:
    if 0 in size:
        return NotImplemented
    if window := _even_windows(x, size):
        return (aten.avg_pool2d if len(size) == 2 else aten.avg_pool3d)(x, window)
    pooled = _widened(x)
    for count in reversed(size):
        inside, _ = _windows(pooled.shape[-1], count)
        total = torch.where(inside, pooled.unsqueeze(-2), 0).sum(-1)
        pooled = (total / inside.sum(1)).movedim(-1, -len(size))
    return pooled.to(x.dtype).contiguous()


def _adaptive_average_backward(axes: int, gradient: Tensor, x: Tensor) -> Tensor:
    spread = _widened(gradient)
    for extent in reversed(x.shape[-axes:]):
        inside, _ = _windows(extent, spread.shape[-1])
        shares = (spread / inside.sum(1)).unsqueeze(-1)
        spread = torch.where(inside, shares, 0).sum(-2).movedim(-1, -axes)
    return spread.to(x.dtype).contiguous()


def _adaptive_maximum(x: Tensor, size: list[int]) -> Any:
    if 0 in size:
        return NotImplemented
    axes = len(size)
    if window := _even_windows(x, size):
        pool = aten.max_pool2d_with_indices if axes == 2 else aten.max_pool3d_with_indices
        return pool(x, window)
    plane = x.shape[-axes:]
    places = torch.arange(plane.numel()).reshape(plane).expand(x.shape)
    for count in reversed(size):
        inside, begin = _windows(x.shape[-1], count)
        x, at = torch.where(inside, x.unsqueeze(-2), float("-inf")).max(-1)
        places = places.gather(-1, at.clamp_min(begin))  # a whole window may be -inf
        x, places = x.movedim(-1, -axes), places.movedim(-1, -axes)
    return x.contiguous(), places.contiguous()


def _maximum_backward(axes: int, gradient: Tensor, x: Tensor, *rest: Any) -> Tensor:
    """The last argument has the places of the maxima."""
    places, flat = rest[-1].flatten(-axes), _widened(gradient).flatten(-axes)
    sums = flat.new_zeros(x.flatten(-axes).shape).scatter_add(-1, places, flat)
    return sums.reshape(x.shape).to(x.dtype)


def _maximum_2d_backward(gradient: Tensor, x: Tensor, size: Any, stride: Any, *rest: Any) -> Any:
    """Inductor gathers, which is faster, if at most 5 x 5 windows share an element."""
    dilation = rest[1]
    if max(size) <= 5 * min(stride or size) and max(dilation) == 1:
        return NotImplemented
    return _maximum_backward(2, gradient, x, *rest)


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
    out = _widened(x)
    for count, factor in (size[1], across), (size[0], down):
        out = (out @ _filter(out.shape[-1], count, corners, factor, reach).to(out.dtype)).mT
    return out.to(x.dtype).contiguous()


POOLS = {
    aten._upsample_bilinear2d_aa.default: functools.partial(_antialiased, 1),
    aten._upsample_bicubic2d_aa.default: functools.partial(_antialiased, 2),
    aten._adaptive_avg_pool2d.default: _adaptive_average,
    aten._adaptive_avg_pool3d.default: _adaptive_average,
    aten._adaptive_avg_pool2d_backward.default: functools.partial(_adaptive_average_backward, 2),
    aten._adaptive_avg_pool3d_backward.default: functools.partial(_adaptive_average_backward, 3),
    aten.adaptive_max_pool2d.default: _adaptive_maximum,
    aten.adaptive_max_pool3d.default: _adaptive_maximum,
    aten.adaptive_max_pool2d_backward.default: functools.partial(_maximum_backward, 2),
    aten.adaptive_max_pool3d_backward.default: functools.partial(_maximum_backward, 3),
    aten.max_pool2d_with_indices_backward.default: _maximum_2d_backward,
    aten.max_pool3d_with_indices_backward.default: functools.partial(_maximum_backward, 3),
}

"""The pools that Inductor would leave to the host, one axis at a time."""

import functools
from collections.abc import Iterator, Sequence
from types import NotImplementedType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...kernels.operands import Extent

aten = torch.ops.aten


def _windows(extent: Extent, count: Extent) -> tuple[Tensor, Tensor]:
    """Returns which elements each window has, as [count, extent], and the first of them."""
    at, window = torch.arange(extent), torch.arange(count).unsqueeze(1)
    begin, end = window * extent // count, ((window + 1) * extent + count - 1) // count
    return (at >= begin) & (at < end), begin.squeeze(1)


def _even_windows(x: Tensor, size: list[int]) -> list[int] | None:
    pairs = list(zip(x.shape[-len(size) :], size, strict=True))
    return None if any(extent % count for extent, count in pairs) else [e // c for e, c in pairs]


def widened(x: Tensor) -> Tensor:
    """Halves become float32, so that a result of several steps is rounded only once."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def _adaptive_average(x: Tensor, size: list[int]) -> Tensor:
    if 0 in size:
        return NotImplemented
    if window := _even_windows(x, size):
        return (aten.avg_pool2d if len(size) == 2 else aten.avg_pool3d)(x, window)
    pooled = widened(x)
    for count in reversed(size):
        inside, _ = _windows(pooled.shape[-1], count)
        total = torch.where(inside, pooled.unsqueeze(-2), 0).sum(-1)
        pooled = (total / inside.sum(1)).movedim(-1, -len(size))
    return pooled.to(x.dtype).contiguous()


def _adaptive_average_backward(axes: int, gradient: Tensor, x: Tensor) -> Tensor:
    spread = widened(gradient)
    for extent in reversed(x.shape[-axes:]):
        inside, _ = _windows(extent, spread.shape[-1])
        shares = (spread / inside.sum(1)).unsqueeze(-1)
        spread = torch.where(inside, shares, 0).sum(-2).movedim(-1, -axes)
    return spread.to(x.dtype).contiguous()


class _Average(NamedTuple):
    """The options of an average pool, in ATen's order."""

    size: Sequence[int]
    stride: Sequence[int] = ()
    padding: Sequence[int] = (0,)
    ceil: bool = False
    counts_padding: bool = True
    divisor: int | None = None

    def suits_inductor(self, axes: int) -> bool:
        """It has kernels for small windows, and for those that do not overlap."""
        return list(self.stride) in ([], list(self.size)) or max(self.size) ** axes <= 25


def _strided_windows(
    x: Tensor, axes: int, pool: _Average
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For each axis from the last: the windows' places, which of those exist, and the divisors."""
    size, stride, padding, ceil, counts_padding, divisor = pool
    for axis in range(1, axes + 1):
        taps, step, pad = (each[-min(axis, len(each))] for each in (size, stride or size, padding))
        extent = x.shape[-axis]
        count = (extent + 2 * pad - taps + (step - 1) * ceil) // step + 1
        if ceil:  # no window begins in the padding at the end
            count = torch.sym_min(count, (extent + pad - 1) // step + 1)
        places = torch.arange(count)[:, None] * step - pad + torch.arange(taps)
        inside = (places >= 0) & (places < extent)
        counted = (places < extent + pad if counts_padding else inside).sum(1)
        if divisor:
            counted = torch.full_like(counted, divisor if axis == 1 else 1)
        yield places.clamp(0, extent - 1), inside, counted


def _average(axes: int, x: Tensor, *options: Any) -> Tensor:
    pool = _Average(*options)
    if pool.suits_inductor(axes):
        return NotImplemented
    total, divisors = widened(x), torch.ones((), dtype=torch.int64)
    for places, inside, counted in _strided_windows(x, axes, pool):
        total = torch.where(inside, total[..., places], 0).sum(-1).movedim(-1, -axes)
        divisors = counted.reshape(-1, *[1] * divisors.dim()) * divisors
    rounding = None if x.is_floating_point() else "trunc"
    return total.div(divisors, rounding_mode=rounding).to(x.dtype).contiguous()


def _average_backward(axes: int, gradient: Tensor, x: Tensor, *options: Any) -> Tensor:
    pool = _Average(*options)
    if pool.suits_inductor(axes) and len(pool.size) == len(pool.padding) == axes:
        return NotImplemented
    spread = widened(gradient)
    windows = _strided_windows(x, axes, pool)
    for extent, (places, _, counted) in zip(reversed(x.shape), windows, strict=False):
        at = torch.arange(extent)
        covers = (at >= places[:, :1]) & (at <= places[:, -1:])
        spread = torch.where(covers, (spread / counted).unsqueeze(-1), 0).sum(-2).movedim(-1, -axes)
    return spread.to(x.dtype).contiguous()


def _adaptive_maximum(x: Tensor, size: list[int]) -> tuple[Tensor, Tensor] | NotImplementedType:
    if 0 in size:
        return NotImplemented  # type: ignore[no-any-return]
    axes = len(size)
    if window := _even_windows(x, size):
        pool = aten.max_pool2d_with_indices if axes == 2 else aten.max_pool3d_with_indices
        return tuple(pool(x, window))
    plane = x.shape[-axes:]
    places = torch.arange(plane.numel()).reshape(plane).expand(x.shape)
    for count in reversed(size):
        inside, begin = _windows(x.shape[-1], count)
        x, at = torch.where(inside, x.unsqueeze(-2), float("-inf")).max(-1)
        places = places.gather(-1, at.clamp_min(begin))  # a whole window may be -inf
        x, places = x.movedim(-1, -axes), places.movedim(-1, -axes)
    return x.contiguous(), places.contiguous()


def _maximum_backward(axes: int, gradient: Tensor, x: Tensor, places: Tensor) -> Tensor:
    places, flat = places.flatten(-axes), widened(gradient).flatten(-axes)
    sums = flat.new_zeros(x.flatten(-axes).shape).scatter_add(-1, places, flat)
    return sums.reshape(x.shape).to(x.dtype)


def _strided_maximum_backward(
    axes: int, gradient: Tensor, x: Tensor, size: Sequence[int], stride: Sequence[int],
    padding: Sequence[int], dilation: Sequence[int], ceil: bool, places: Tensor,
) -> Tensor:  # fmt: skip
    """In 2-D Inductor gathers, which is faster, if at most 5 x 5 windows share a pixel."""
    if axes == 2 and max(size) <= 5 * min(stride or size) and max(dilation) == 1:
        return NotImplemented
    return _maximum_backward(axes, gradient, x, places)


POOLS = {
    aten.avg_pool2d.default: functools.partial(_average, 2),
    aten.avg_pool3d.default: functools.partial(_average, 3),
    aten.avg_pool2d_backward.default: functools.partial(_average_backward, 2),
    aten.avg_pool3d_backward.default: functools.partial(_average_backward, 3),
    aten._adaptive_avg_pool2d.default: _adaptive_average,
    aten._adaptive_avg_pool3d.default: _adaptive_average,
    aten._adaptive_avg_pool2d_backward.default: functools.partial(_adaptive_average_backward, 2),
    aten._adaptive_avg_pool3d_backward.default: functools.partial(_adaptive_average_backward, 3),
    aten.adaptive_max_pool2d.default: _adaptive_maximum,
    aten.adaptive_max_pool3d.default: _adaptive_maximum,
    aten.adaptive_max_pool2d_backward.default: functools.partial(_maximum_backward, 2),
    aten.adaptive_max_pool3d_backward.default: functools.partial(_maximum_backward, 3),
    aten.max_pool2d_with_indices_backward.default: functools.partial(_strided_maximum_backward, 2),
    aten.max_pool3d_with_indices_backward.default: functools.partial(_strided_maximum_backward, 3),
}

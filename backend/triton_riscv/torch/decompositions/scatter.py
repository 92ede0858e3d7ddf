"""Scatters that combine, which Inductor has only for sums of floats; and bags of embeddings."""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.types import Number

from ...kernels.operands import Extent
from ..operators import ours
from .pooling import widened

aten = torch.ops.aten
_BAG_MODES = "sum", "mean", "amax"


def _neutral(how: str, dtype: torch.dtype) -> Number:
    if not how.startswith("am"):
        return int(how == "prod")
    if dtype.is_floating_point:
        return -math.inf if how == "amax" else math.inf
    return torch.iinfo(dtype).min if how == "amax" else torch.iinfo(dtype).max


def _combine(base: Tensor, places: Tensor, rows: Tensor, how: str, include_self: bool) -> Tensor:
    """`places` come from indexing a range, which has checked them."""
    wide = torch.promote_types(base.dtype, torch.float32 if base.is_floating_point() else torch.int)
    out = base.to(wide)
    if not include_self:
        out = out.index_put([places], out.new_full((), _neutral(how, wide)))
    out = ours.scatter_rows(out, places, rows.to(wide), "sum" if how == "mean" else how)
    if how == "mean":
        counts = torch.full((base.shape[0], 1), int(include_self))
        counts = ours.scatter_rows(counts, places, torch.ones_like(places)[:, None], "sum")
        rounding = None if wide.is_floating_point else "floor"
        out = out.div(counts.clamp_min(1), rounding_mode=rounding)
    return out.to(base.dtype)


def _combine_elements(
    x: Tensor, places: Tensor, values: Tensor, how: str, include_self: bool
) -> Tensor:
    rows = values.expand(places.shape).flatten()[:, None]
    return _combine(x.flatten()[:, None], places.flatten(), rows, how, include_self).reshape(
        x.shape
    )


def _places(x: Tensor) -> Tensor:
    return torch.arange(x.numel()).reshape(x.shape)


def _has_no_atomic_sum(x: Tensor) -> bool:
    return x.dtype in (torch.int64, torch.bool)


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    if reduce == "sum" and not _has_no_atomic_sum(x):
        return NotImplemented
    for axis, size in enumerate(index.shape):
        src = src.narrow(axis, 0, size)
    return _combine_elements(x, _places(x).gather(dim, index), src, reduce, include_self)


def accumulate(x: Tensor, indices: Sequence[Tensor | None], values: Tensor) -> Tensor:
    if not _has_no_atomic_sum(x):
        return NotImplemented
    return _combine_elements(x, aten.index(_places(x), indices), values, "sum", True)


def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    base, rows = (torch.atleast_1d(each).movedim(dim, 0) for each in (x, source))
    places = torch.arange(base.shape[0]).gather(0, index.long().flatten())
    out = _combine(_matrix(base), places, _matrix(rows), reduce, include_self)
    return out.reshape(base.shape).movedim(0, dim).reshape(x.shape).contiguous()


def _matrix(x: Tensor) -> Tensor:
    return x.reshape(x.shape[0], math.prod(x.shape[1:]))


def _embedding(
    table: Tensor, ids: Tensor, padding: int = -1, by_frequency: bool = False, sparse: bool = False
) -> Tensor:
    """Inductor refuses one whose gradient would be sparse."""
    return aten.embedding(table, ids) if sparse else NotImplemented


def _embedding_bag(
    table: Tensor, ids: Tensor, offsets: Tensor, by_frequency: bool = False, mode: int = 0,
    sparse: bool = False, weights: Tensor | None = None, has_end: bool = False, padding: int = -1,
) -> tuple[Tensor, ...]:  # fmt: skip
    """Also returns, for the gradient, each id's bag, the bags' sizes, and the ids that won."""
    count, how = offsets.shape[0] - has_end, _BAG_MODES[mode]
    is_ordered = (offsets[:1] == 0).all() & (offsets[1:] >= offsets[:-1]).all()
    fits = (offsets <= ids.shape[0]).all()
    torch._assert_async(is_ordered & fits, "offsets rise from 0, at most to the number of ids")
    owners = torch.searchsorted(offsets, torch.arange(ids.shape[0]), right=True) - 1
    # What belongs to no bag goes to one more.
    bags = torch.where((ids == padding) | (owners < 0), count, owners)
    rows = widened(aten.embedding(table, ids))
    rows = rows if weights is None else rows * weights[:, None]
    winners = sizes = ids.new_zeros(count + 1).index_add(0, bags, torch.ones_like(ids))[:count]
    if how == "amax":
        out, winners = _maxima_of_bags(rows, ids, bags, count)
    else:
        out = _in_bags(rows, bags, count, how)[:count]
    return out.to(table.dtype), bags.to(ids.dtype), sizes, winners


def _in_bags(rows: Tensor, bags: Tensor, count: Extent, how: str) -> Tensor:
    """Combines the rows of each bag, and of the one more. An empty bag gives zeros."""
    return _combine(rows.new_zeros(count + 1, rows.shape[1]), bags, rows, how, False)


def _maxima_of_bags(
    rows: Tensor, ids: Tensor, bags: Tensor, count: Extent
) -> tuple[Tensor, Tensor]:
    """Also returns whose they are. As in torch, a row displaces an earlier one only if greater."""
    at = torch.arange(ids.shape[0])[:, None]
    is_first = at == _in_bags(at, bags, count, "amin")[bags]
    rows = torch.where(rows.isnan() & ~is_first, -math.inf, rows)
    maxima = _in_bags(rows, bags, count, "amax")
    wins = (rows == maxima[bags]) | rows.isnan()
    first_winners = _in_bags(torch.where(wins, at, ids.shape[0]), bags, count, "amin")
    # The filling is for empty bags, since there may be no ids at all.
    return maxima[:count], aten.constant_pad_nd(ids, [0, 1])[first_winners[:count]]


def _embedding_bag_backward(
    gradient: Tensor, ids: Tensor, offsets: Tensor, bags: Tensor, sizes: Tensor, winners: Tensor,
    words: Extent, by_frequency: bool, mode: int, sparse: bool, weights: Tensor | None,
    padding: int = -1,
) -> Tensor:  # fmt: skip
    wide = widened(gradient)
    if _BAG_MODES[mode] == "amax":
        shares = torch.where(sizes[:, None] > 0, wide, 0)
        sums = wide.new_zeros(words, wide.shape[1]).scatter_add(0, winners.long(), shares)
        return sums.to(gradient.dtype)
    if _BAG_MODES[mode] == "mean":
        wide = wide / sizes.clamp_min(1)[:, None]
    rows = _of_each_id(wide, bags)
    rows = rows if weights is None else rows * weights[:, None]
    sums = aten.embedding_dense_backward(rows, ids, words, padding, by_frequency)
    return sums.to(gradient.dtype)


def _bag_weights_backward(
    gradient: Tensor, table: Tensor, ids: Tensor, offsets: Tensor, bags: Tensor, *_: object
) -> Tensor:
    sums = (_of_each_id(widened(gradient), bags) * aten.embedding(table, ids)).sum(1)
    return torch.where(bags < gradient.shape[0], sums, 0).to(gradient.dtype)


def _of_each_id(gradient: Tensor, bags: Tensor) -> Tensor:
    return aten.constant_pad_nd(gradient, [0, 0, 0, 1])[bags]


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


SCATTERS = {
    aten.histc.default: _histogram,
    aten.scatter_reduce.two: _scatter_reduce,
    aten.scatter_add.default: functools.partial(_scatter_reduce, reduce="sum"),
    aten.index_reduce.default: _index_reduce,
    aten.embedding.default: _embedding,
    aten._embedding_bag.default: _embedding_bag,
    aten._embedding_bag_forward_only.default: _embedding_bag,
    aten._embedding_bag_backward.default: _embedding_bag_backward,
    aten._embedding_bag_per_sample_weights_backward.default: _bag_weights_backward,
}

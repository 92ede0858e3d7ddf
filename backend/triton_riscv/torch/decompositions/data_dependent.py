"""Operations whose results' sizes depend on data: kernels count, and one number is read back."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...kernels.operands import Extent
from . import scatter

aten = torch.ops.aten


def _size(number: Tensor) -> Extent:
    size = number.item()
    torch._check(size >= 0)
    return size


def _true_places(flags: Tensor) -> Tensor:
    """The places of the false flags follow those of the true ones, so no two writes meet."""
    at, seen = torch.arange(flags.shape[0]), flags.cumsum(0)
    targets = torch.where(flags, seen - 1, flags.shape[0] - 1 - (at - seen))
    return torch.empty_like(at).index_put([targets], at)


def _coordinates(mask: Tensor) -> list[Tensor]:
    flags = mask.flatten() != 0
    return _unravelled(_true_places(flags).as_strided([_size(flags.sum())], [1]), mask.shape)


def _unravelled(flat: Tensor, shape: Sequence[Extent]) -> list[Tensor]:
    axes = []
    for size in reversed(shape[1:]):
        divisor = torch.sym_max(size, 1)  # an empty tensor has no places but fillings
        axes.append(flat % divisor)
        flat = flat // divisor
    return [flat, *reversed(axes)]


def _nonzero(x: Tensor) -> Tensor:
    return torch.stack(_coordinates(x))[: x.dim()].T


def _nonzero_static(x: Tensor, *, size: Extent, fill_value: int = -1) -> Tensor:
    flags = x.flatten() != 0
    flat = aten.constant_pad_nd(_true_places(flags), [0, size])[:size]
    found = torch.stack(_unravelled(flat, x.shape), 1)[:, : x.dim()]
    return torch.where(torch.arange(size)[:, None] < flags.sum(), found, fill_value)


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _without_masks(x: Tensor, indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    numbers: list[Tensor | None] = []
    for index in indices:
        if index is None or not _is_mask(index):
            numbers.append(index)
            continue
        for axis, size in enumerate(index.shape, len(numbers)):
            torch._check(size == x.shape[axis], lambda: "a mask has another shape than the tensor")
        numbers += _coordinates(index)
    return numbers


def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    return (
        aten.index(x, _without_masks(x, indices)) if any(map(_is_mask, indices)) else NotImplemented
    )


def _index_put(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    if not any(map(_is_mask, indices)):
        return scatter.accumulate(x, indices, values) if accumulate else NotImplemented
    mask, *others = (index for index in indices if index is not None)
    if others:
        return aten.index_put(x, _without_masks(x, indices), values, accumulate)
    # One mask needs no count: each of its places takes the value at its rank.
    axis = next(axis for axis, index in enumerate(indices) if index is not None)
    rows, flags = x.flatten(axis, axis + mask.dim() - 1), mask.flatten() != 0
    values = values.reshape(*[1] * (rows.dim() - values.dim()), *values.shape[-rows.dim() :])
    if not (isinstance(values.shape[axis], int) and values.shape[axis] == 1):
        torch._assert_async(flags.sum() == values.shape[axis], "one value for each true flag")
        values = _at_ranks(values, flags, axis)
    flags = flags.reshape(-1, *[1] * (rows.dim() - axis - 1))
    new = rows + values if accumulate else values
    return torch.where(flags, new.to(x.dtype), rows).reshape(x.shape)


def _at_ranks(values: Tensor, flags: Tensor, axis: int) -> Tensor:
    """There may be no values, and so the false flags read a filling."""
    filled = aten.constant_pad_nd(values, [0, 0] * (values.dim() - axis - 1) + [1, 0])
    return filled.index_select(axis, flags.cumsum(0) * flags)


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    return torch.where(mask, _at_ranks(source.flatten(), mask.flatten(), 0).reshape(x.shape), x)


def _masked_scatter_backward(gradient: Tensor, mask: Tensor, shape: Sequence[Extent]) -> Tensor:
    flags, count = mask.expand(gradient.shape).flatten(), math.prod(shape)
    taken = aten.constant_pad_nd(gradient.flatten()[_true_places(flags)], [0, count])[:count]
    return torch.where(torch.arange(count) < flags.sum(), taken, 0).reshape(shape)


def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten()[_coordinates(mask.flatten())[0]]


def _repeat_interleave(repeats: Tensor, *, output_size: Extent | None = None) -> Tensor:
    torch._assert_async((repeats >= 0).all(), "repeats cannot be negative")
    if output_size is not None:
        torch._assert_async(repeats.sum() == output_size, "output_size is the sum of the repeats")
    count = _size(repeats.sum()) if output_size is None else output_size
    return torch.searchsorted(repeats.cumsum(0), torch.arange(count), right=True).to(repeats.dtype)


def _runs(
    x: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Tensor:
    """Returns the first of each run of equal elements, each element's run, and their lengths."""
    if dim is not None:
        return NotImplemented
    flat = x.flatten()
    begins = (flat != flat.roll(1)) | (torch.arange(flat.shape[0]) == 0)
    (starts,), runs = _coordinates(begins), begins.cumsum(0) - 1
    lengths = torch.zeros_like(starts).index_add(0, runs, torch.ones_like(runs))
    nothing = runs.new_empty(0)
    inverse = runs.reshape(x.shape) if return_inverse else nothing
    return flat[starts], inverse, lengths if return_counts else nothing


def _unique(
    x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> tuple[Tensor, ...]:
    values, places = x.flatten().sort()
    found, runs, lengths = _runs(values, return_inverse, return_counts)
    if return_inverse:
        runs = torch.empty_like(runs).index_put([places], runs).reshape(x.shape)
    return found, runs, lengths


def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    torch._assert_async((x >= 0).all(), "bincount takes no negative numbers")
    count = _size(aten.constant_pad_nd(x.long() + 1, [0, 1], minlength).max())
    if weights is None:
        weights = torch.ones_like(x, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return weights.new_zeros(count).index_add(0, x.long(), weights)


DATA_DEPENDENT = {
    aten.nonzero.default: _nonzero,
    aten.nonzero_static.default: _nonzero_static,
    aten.index.Tensor: _index,
    aten.index_put.default: _index_put,
    aten.masked_scatter.default: _masked_scatter,
    aten.masked_scatter_backward.default: _masked_scatter_backward,
    aten.masked_select.default: _masked_select,
    aten.repeat_interleave.Tensor: _repeat_interleave,
    aten.unique_consecutive.default: _runs,
    aten._unique2.default: _unique,
    aten.bincount.default: _bincount,
}

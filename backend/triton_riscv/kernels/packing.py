"""The formats of constant weights, made from NumPy arrays.

A matrix [depth, columns] is cut into panels of `PANEL` columns, so that a program reads one run of
memory. The last panel is filled up with zeros.
"""

from typing import Any, NamedTuple

import numpy as np

from .operands import Tensor, blocks
from .tiles import GROUP, PANEL
from .transforms import transform


class Packed(NamedTuple):
    """A weight is its value; with 8 bits `value * scale`; with 4 `(value - 8) * scale + offset`."""

    columns: int
    values: Tensor
    """[..., panels, depth, 64] floats or int8, or [panels, depth / 2, 64] uint8 for four bits.

    There, row `r` of a group's 16 holds the group's rows `r` (low bits) and `r + 16` (high bits).
    """
    scales: Tensor | None = None
    """With 8 bits [panels, 1, 64] float32, and with 4 [panels, depth / 32, 64] float16."""
    offsets: Tensor | None = None
    """Like `scales`, for four bits only."""


def _panels(matrix: Any) -> Any:
    *batch, depth, columns = matrix.shape
    panels = blocks(columns, PANEL)
    if columns % PANEL:
        matrix = np.pad(matrix, [(0, 0)] * (matrix.ndim - 1) + [(0, -columns % PANEL)])
    return matrix.reshape(*batch, depth, panels, PANEL).swapaxes(-2, -3).copy()


def pack(matrix: Any) -> Packed:
    """Packs [..., depth, columns] for `matmul`, with no change of value."""
    return Packed(matrix.shape[-1], _panels(matrix))


def pack_winograd(weights: Any, tile: int = 2) -> Packed:
    """Transforms and packs [3, 3, inputs, outputs] for `winograd_convolution`."""
    if weights.ndim != 4 or weights.shape[:2] != (3, 3):
        raise ValueError(f"the weights' shape is {weights.shape}, not (3, 3, inputs, outputs)")
    spread = transform(tile).weights
    points = np.kron(spread, spread) @ weights.reshape(9, -1)
    return pack(points.astype(weights.dtype).reshape(len(points), *weights.shape[2:]))


def quantise(matrix: Any, bits: int) -> Packed:
    """Packs [depth, columns] for `matmul`. Four bits cost five, with their scales and offsets."""
    if bits not in (4, 8):
        raise ValueError(f"weights have 4 or 8 bits, not {bits}")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"the shape {matrix.shape} is not [depth, columns]")
    if bits == 4 and len(matrix) % GROUP:
        raise ValueError(f"four bits need a depth that {GROUP} divides, not {len(matrix)}")
    if not np.abs(matrix).max() <= np.finfo(np.float16).max / 2:
        raise ValueError("a weight is not finite, or too large for float16")
    panels = _panels(matrix.astype(np.float32, copy=False))
    groups = panels.reshape(len(panels), -1, len(matrix) if bits == 8 else GROUP, PANEL)
    # A panel at a time stays in the cache.
    parts = zip(*map(_eight_bits if bits == 8 else _four_bits, groups), strict=True)
    return Packed(
        matrix.shape[1], *(np.stack(part).reshape(len(groups), -1, PANEL) for part in parts)
    )


def _divide(a: Any, b: Any) -> Any:
    """A group of equal weights has the scale 0, and then any value will do."""
    return a * np.reciprocal(b, out=np.zeros(b.shape, np.float32), where=b != 0, dtype=np.float32)


def _eight_bits(groups: Any) -> tuple[Any, ...]:
    scales = np.abs(groups).max(1, keepdims=True) / 127
    return np.rint(_divide(groups, scales)).clip(-127, 127).astype(np.int8), scales


def _four_bits(groups: Any) -> tuple[Any, ...]:
    """Starts from each group's range, then rounds and refits its line by least squares in turn."""

    def rounded(scales: Any, offsets: Any) -> Any:
        return np.rint(_divide(groups - offsets, scales)).clip(0, 15)

    def mean(values: Any) -> Any:
        return values.mean(1, keepdims=True)

    offsets = groups.min(1, keepdims=True)
    scales = (groups.max(1, keepdims=True) - offsets) / 15
    for _ in range(2):
        values = rounded(scales, offsets)
        centred = values - mean(values)
        scales = _divide(mean(centred * groups), mean(centred * centred))
        offsets = mean(groups) - scales * mean(values)
    scales, offsets = scales.astype(np.float16), (offsets + 8 * scales).astype(np.float16)
    values = rounded(scales, offsets - 8 * scales.astype(np.float32))
    low, high = np.split(values.astype(np.uint8), 2, 1)
    return low | high << 4, scales, offsets

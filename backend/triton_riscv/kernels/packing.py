"""Packs constant weights, which are NumPy arrays, in the order in which the kernels read them.

A matrix [depth, columns] is cut into panels of `PANEL` columns, so that a program reads one run of
memory. The last panel is filled up with zeros.
"""

from typing import NamedTuple

import numpy as np

from .operands import Array, Tensor, blocks
from .tiles import GROUP, PANEL
from .winograd_transforms import transform


class Packed(NamedTuple):
    """A weight is its value, or `value * scale` if there are scales.

    With `column_scales` there is a scale for each group of 32 rows, and a weight is
    `(value * scale + offset) * column_scale`. A value of four bits is stored with 8 added.
    """

    columns: int
    values: Tensor
    """[..., panels, depth, 64] floats or int8, or [panels, depth / 2, 64] uint8 for four bits.

    There, row `r` of a group's 16 holds the group's rows `r` (low bits) and `r + 16` (high bits).
    """
    scales: Tensor | None = None
    """[panels, 1, 64] float32, or for groups [panels, depth / 32, 64] float16 or int8.

    With only a quarter of those rows, rounded up, each scale spans four groups.
    """
    offsets: Tensor | None = None
    """Like float16 `scales`, for four bits only."""
    column_scales: Tensor | None = None
    """[panels, 1, 64] float32."""
    taps: Tensor | None = None
    """[outputs, 3, 3, inputs], for Winograd's convolution only: the weights as they were."""


def cut_into_panels(matrix: Array) -> Array:
    *batch, depth, columns = matrix.shape
    panels = blocks(columns, PANEL)
    if columns % PANEL:
        matrix = np.pad(matrix, [(0, 0)] * (matrix.ndim - 1) + [(0, -columns % PANEL)])
    return matrix.reshape(*batch, depth, panels, PANEL).swapaxes(-2, -3).copy()


def pack(matrix: Array) -> Packed:
    """Packs [..., depth, columns] for `matmul`, with no change of value."""
    return Packed(matrix.shape[-1], cut_into_panels(matrix))


def pack_groups(values: Array, scales: Array, column_scales: Array, *, bits: int) -> Packed:
    """Packs int8 `values` [depth, columns] that fit in 4 or 8 bits, with a scale for each group."""
    if bits == 4:
        low, high = np.split((values + 8).view(np.uint8).reshape(-1, GROUP, values.shape[1]), 2, 1)
        values = (low | high << 4).reshape(-1, values.shape[1])
    arrays = cut_into_panels(values), cut_into_panels(scales)
    return Packed(len(column_scales), *arrays, column_scales=cut_into_panels(column_scales[None]))


def least_peak(dtype: str) -> float:
    """A smaller pixel or tap but 0 counts as this in a bound, whose squares could else vanish."""
    return 2.0**-3 if dtype == "float16" else 2.0**-31


def pack_winograd(weights: Array, tile: int = 2) -> Packed:
    """Transforms and packs [3, 3, inputs, outputs] for `winograd_convolution`.

    After a matrix for each point comes one of the largest taps' squares, which bounds the errors.
    """
    if weights.ndim != 4 or weights.shape[:2] != (3, 3):
        raise ValueError(f"the weights' shape is {weights.shape}, not (3, 3, inputs, outputs)")
    spread, taps = transform(tile).weights, weights.reshape(9, -1)
    peaks = np.abs(taps).max(0)
    peaks = np.where(peaks == 0, peaks, np.maximum(peaks, least_peak(weights.dtype.name)))
    with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is computed directly
        points = (np.kron(spread, spread) @ taps).astype(weights.dtype)
        matrices = np.vstack([points, peaks * peaks])
    packed = pack(matrices.reshape(len(matrices), *weights.shape[2:]))
    return packed._replace(taps=np.moveaxis(weights, 3, 0).copy())
